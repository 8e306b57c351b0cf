"""The tick: once a minute, and at start-up, the database is brought in line with the clock."""

from datetime import timedelta

from django.db.models import Min

from agents.alerts import checking
from agents.models import Run
from agents.runs import leases, lifecycle, schedules
from workspace import clock

MINUTE = timedelta(minutes=1)
# A run rests until the next midnight at most.
LONGEST_WAIT = timedelta(hours=26)


def tick() -> None:
    leases.recover()
    schedules.fire_due()
    checking.check_dates()
    _follow_clock_back()
    wake_ready()


def _follow_clock_back() -> None:
    """Brings back the runs that a clock, by going back, has left in the future."""
    later = Run.objects.filter(status__in=(Run.Status.QUEUED, Run.Status.WAITING), due_at__gt=clock.now())
    found = list(later.values_list("pk", "status", "created_at", "started_at", "due_at"))
    now = clock.now()  # Again, so that a run which was queued meanwhile doesn't seem to be from the future.
    for pk, status, created_at, started_at, due_at in found:
        assert due_at
        same = Run.objects.filter(pk=pk, due_at=due_at)
        if started_at is None:
            if created_at > now:
                # A follow-up waits as long as it was meant to.
                same.update(created_at=now, due_at=now + MINUTE * round((due_at - created_at) / MINUTE))
        elif status == Run.Status.QUEUED or due_at > now + LONGEST_WAIT:
            same.update(due_at=now)
        elif started_at > now:
            same.update(started_at=now, due_at=now)


def wake_ready() -> None:
    """Wakes each agent's oldest due run, and its oldest in a model's queue. Each one wakes the next."""
    for first in lifecycle.ready().order_by().values("agent", "lane").annotate(first=Min("pk")):
        lifecycle.wake(first["first"])
