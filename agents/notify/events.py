"""Filling the outbox from the database, so that it doesn't matter which process made the event happen.

Each event has a key and the outbox takes a key once, so looking at the same time again is harmless.
"""

import secrets
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.models import Agent, Channel, Notice, Run, Step
from agents.models.notify import Event
from agents.notify import texts
from agents.queries import inbox
from agents.queries.citations import citations_of
from agents.routines.routine import ROUTINES
from agents.routines.troubles import TROUBLE
from policies.models import Approval
from workspace import preferences
from workspace.history import SCRIPT_LABEL
from workspace.models import Change, Task

# An event is stamped before its transaction commits.
OVERLAP = timedelta(minutes=2)
KEPT = timedelta(days=30)


def collect(channel: Channel) -> None:
    if channel.since is None:
        return
    now = timezone.now()
    # Neither time may lie ahead of a clock that has been put back.
    since, collected_at = min(channel.since, now), min(channel.collected_at, now)
    found = {notice.key: notice for notice in _notices(channel, max(since, collected_at - OVERLAP))}
    known = set(channel.notices.filter(key__in=found).values_list("key", flat=True))
    Notice.objects.bulk_create((found[key] for key in found if key not in known), ignore_conflicts=True)
    if abs(now - channel.collected_at) > OVERLAP:
        Channel.objects.filter(pk=channel.pk).update(collected_at=now)
        Channel.objects.filter(pk=channel.pk, since__gt=now).update(since=now)
        old = channel.notices.filter(status=Notice.Status.CLOSED, created_at__lt=now - KEPT)
        old.exclude(approval__status=Approval.Status.PENDING).exclude(task__status=Task.Status.TODO).delete()


def _notices(channel: Channel, start: datetime) -> Iterator[Notice]:
    yield from _approvals(channel)
    if channel.is_telegram:
        yield from _results(channel, start)
    for event, find in ((Event.TASK, _tasks), (Event.BRIEF, _briefs), (Event.FAILURE, _failures)):
        if event in channel.events:
            yield from find(channel, start)


def _notice(channel: Channel, key: str, text: texts.Text, **fields: object) -> Notice:
    return Notice(channel=channel, key=key, title=text.title, body=text.body, **fields)


def _approvals(channel: Channel) -> Iterator[Notice]:
    """Yields a notice for each wanted approval that has none yet, however old: it still waits."""
    waiting = inbox.pending().exclude(notices__channel=channel)
    if Event.QUESTION not in channel.events:
        waiting = waiting.exclude(tool="ask")
    if Event.APPROVAL not in channel.events:
        waiting = waiting.filter(tool="ask")
    for approval in waiting:
        key, text = f"approval:{approval.pk}", texts.of_approval(approval)
        yield _notice(channel, key, text, approval=approval, button_id=secrets.token_urlsafe(16))


def _tasks(channel: Channel, start: datetime) -> Iterator[Notice]:
    mine = inbox.my_tasks().filter(updated_at__gte=start)
    latest = Change.objects.filter(
        kind=Change.Kind.TASK, subject_id=OuterRef("pk"), version=OuterRef("version")
    )
    by_script = Exists(latest.filter(changeset__label__startswith=SCRIPT_LABEL))
    news = mine.filter(Q(updated_by__is_owner=False) | by_script)
    if Event.BRIEF in channel.events:
        # Its routine's task only says that the brief is ready.
        news = news.exclude(Exists(latest.filter(changeset__run__routine__in=_briefing())))
    lists_troubles = Exists(Step.objects.filter(pk=OuterRef("step_id"), key=TROUBLE))
    news = news.annotate(is_trouble=Exists(latest.filter(lists_troubles)))
    for task in news.select_related("updated_by").order_by("updated_at"):
        kind = TROUBLE if task.is_trouble else "task"
        yield _notice(channel, f"{kind}:{task.pk}:{task.version}", texts.of_task(task))


def _briefing() -> list[str]:
    return [routine.name for routine in ROUTINES.values() if routine.writes_briefs]


def _briefs(channel: Channel, start: datetime) -> Iterator[Notice]:
    for run in _ended(start).filter(routine__in=_briefing()):
        for change in run.changeset.changes.filter(kind=Change.Kind.NOTE):
            written = change.after or {}
            if text := written.get("body") or written.get("append"):
                brief = texts.of_brief(run, written.get("title", "Brief"), text)
                yield _notice(channel, f"brief:{change.pk}", brief, button_id=secrets.token_urlsafe(16))


def _failures(channel: Channel, start: datetime) -> Iterator[Notice]:
    # Asked for by its status, the database would go through every run that ever failed.
    failed = _ended(start).exclude(status__in=(Run.Status.DONE, Run.Status.STOPPED))
    for run in failed.exclude(task__in=_asked_for(channel)):
        key = f"failure:{run.pk}"
        if run.schedule_id:
            # A schedule that fails every half hour for one reason is one piece of news a day.
            day = run.created_at.astimezone(preferences.zone()).date()
            key = f"failure:{run.schedule_id}:{day}:{zlib.crc32(run.error.encode())}"
        yield _notice(channel, key, texts.of_ending(run))


def _results(channel: Channel, start: datetime) -> Iterator[Notice]:
    for run in _ended(start).filter(task__in=_asked_for(channel)):
        read = citations_of([run])[run.pk].chief if run.status == Run.Status.DONE else []
        yield _notice(channel, f"result:{run.pk}", texts.of_ending(run, read), is_reply=True, task=run.task)


def _ended(start: datetime) -> QuerySet[Run]:
    # Naming the agents lets the database use its index on agent and ending.
    runs = Run.objects.filter(agent__in=Agent.objects.all(), ended_at__gte=start)
    return runs.defer("system_message", "first_message", "carried").order_by("ended_at")


def _asked_for(channel: Channel) -> QuerySet[Task]:
    return Task.objects.filter(notices__channel=channel)
