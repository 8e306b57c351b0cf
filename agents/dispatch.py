"""The tick: once a minute, and at start-up, the database is brought in line with the clock."""

from django.db.models import Min

from agents import leases, runs, schedules


def tick() -> None:
    leases.recover()
    schedules.fire_due()
    wake_ready()


def wake_ready() -> None:
    """Wake each agent's oldest due run, and its oldest in a model's queue. Each one wakes the next."""
    for first in runs.ready().order_by().values("agent", "lane").annotate(first=Min("pk")):
        runs.wake(first["first"])
