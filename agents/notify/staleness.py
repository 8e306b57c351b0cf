"""Whether a notice about a task, which may have waited for a network or for the morning, is still true."""

from datetime import timedelta

from django.db.models import Q

from agents.models import Notice, Run
from agents.routines.troubles import TROUBLE
from workspace import clock
from workspace.models import Task

FRESH = timedelta(minutes=2)


def _open_task(notice: Notice) -> Task | None:
    return Task.live.filter(pk=notice.key.split(":")[1], status=Task.Status.TODO).first()


def is_outdated(notice: Notice) -> bool:
    """Says whether its task is over, or has a later notice."""
    if not notice.key.startswith(("task:", f"{TROUBLE}:")) or notice.message_ids:
        return False
    if (task := _open_task(notice)) is None:
        return True
    same_task = Q(key__startswith=f"task:{task.pk}:") | Q(key__startswith=f"{TROUBLE}:{task.pk}:")
    return notice.channel.notices.filter(same_task, pk__gt=notice.pk).exists()


def awaits_a_check(notice: Notice) -> bool:
    """Says whether it tells of failing sources that nobody has just looked at.

    Such a notice is often held up by the very outage that it tells of, and would leave once that is over.
    """
    if not notice.key.startswith(f"{TROUBLE}:") or notice.message_ids or not (task := _open_task(notice)):
        return False
    since = clock.now() - FRESH
    checks = Run.objects.filter(agent__member=task.creator_id, status=Run.Status.DONE).exclude(routine="")
    return task.updated_at < since and not checks.filter(ended_at__gte=since).exists()
