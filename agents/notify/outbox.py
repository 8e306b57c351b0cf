"""Emptying a channel's outbox, one message at a time. What fails stays, and is tried again."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agents.models import Channel, Notice
from agents.notify import by_apprise
from agents.notify.errors import Rejected, Undelivered
from agents.notify.staleness import FRESH, awaits_a_check, is_outdated
from agents.notify.telegram import messages
from policies.models import Approval
from workspace import preferences

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300
REJECTED_RETRY = timedelta(hours=1)
# Not every service says when a notice is itself the trouble, so after this many tries the next gets a turn.
TRIES_A_TURN = 10


def is_quiet(channel: Channel, now: datetime) -> bool:
    start, end = channel.quiet_from, channel.quiet_until
    if start is None or end is None:
        return False
    time = now.astimezone(preferences.zone()).time()
    return start <= time < end if start < end else not end <= time < start


def unsent(channel: Channel) -> QuerySet[Notice]:
    """Returns the notices that haven't left, and those whose message doesn't yet show the decision."""
    live = channel.notices.filter(status__in=(Notice.Status.WAITING, Notice.Status.OPEN))
    return live.exclude(status=Notice.Status.OPEN, approval__status=Approval.Status.PENDING)


def next_notice(channel: Channel) -> Notice | None:
    now = timezone.now()
    if channel.retry_at and channel.retry_at > now:
        return None
    due = unsent(channel).exclude(retry_at__gt=now)
    if is_quiet(channel, now):
        due = due.filter(Q(is_reply=True) | Q(status=Notice.Status.OPEN))
    return due.order_by(F("tries") / TRIES_A_TURN, "-is_reply", "pk").first()


def send_next(channel_id: int) -> bool:
    """Tries the channel's next notice, and says whether one was due."""
    channel = Channel.objects.filter(pk=channel_id).first()
    if channel is None or (notice := next_notice(channel)) is None:
        return False
    stored = Notice.objects.filter(pk=notice.pk)
    try:
        if notice.status == Notice.Status.OPEN:
            messages.show_decision(notice)
        elif (notice.approval and notice.approval.status != Approval.Status.PENDING) or is_outdated(notice):
            stored.update(status=Notice.Status.CLOSED)
            return True
        elif awaits_a_check(notice):
            stored.update(retry_at=timezone.now() + FRESH / 2)
            return True
        elif channel.is_telegram:
            messages.send_part(notice)
        else:
            by_apprise.send(channel.secret, title=notice.title, body=_with_directions(notice))
            stored.update(status=Notice.Status.CLOSED)
    except Rejected as error:
        stored.update(retry_at=timezone.now() + REJECTED_RETRY)
        Channel.objects.filter(pk=channel.pk).update(error=str(error))
    except Undelivered as error:
        stored.update(tries=F("tries") + 1)
        _note_failure(channel, error)
    else:
        _note_success(channel)
    return True


def send_test(*, channel: Channel) -> None:
    """Sends a test at once, past the outbox and the quiet hours. Raises Undelivered if it can't."""
    title, body = "A test from Tholos", "Notices will arrive here."
    try:
        if channel.is_telegram:
            messages.send_text(channel.bot, f"{title}\n\n{body}")
        else:
            by_apprise.send(channel.secret, title=title, body=body)
    except Undelivered as error:
        _note_failure(channel, error)
        raise
    _note_success(channel)
    channel.notices.filter(status=Notice.Status.WAITING).update(retry_at=None)


def _with_directions(notice: Notice) -> str:
    directions = ["It waits in your inbox." if notice.approval else "", settings.THOLOS_PROXY_URL]
    return f"{notice.body}\n\n{' '.join(directions).strip()}".strip()


def _note_success(channel: Channel) -> None:
    Channel.objects.filter(pk=channel.pk).update(error="", failures=0, retry_at=None, sent_at=timezone.now())


def _note_failure(channel: Channel, error: Undelivered) -> None:
    backoff = min(FIRST_RETRY_SECONDS * 2**channel.failures, LONGEST_RETRY_SECONDS)
    retry_at = timezone.now() + timedelta(seconds=max(backoff, error.retry_after))
    Channel.objects.filter(pk=channel.pk).update(
        error=str(error), failures=F("failures") + 1, retry_at=retry_at
    )
    if str(error) != channel.error:
        log.warning("A notice to %s didn't leave: %s", channel, error)
