"""What Huey runs. These only wake workers, so losing or repeating one is harmless.

A queued task is stored under the name of its module and function, so neither may change.
"""

import logging
import sqlite3
from datetime import timedelta

from django.db import Error
from django.dispatch import receiver
from huey import crontab
from huey.contrib.djhuey import db_periodic_task, db_task

from agents.loop import runner, scheduler
from agents.models import Run
from agents.runs import lifecycle
from workspace import clock

log = logging.getLogger(__name__)

LONGEST_SKEW = timedelta(seconds=30)


@db_task()  # type: ignore[untyped-decorator]
def advance_run(run_id: int) -> None:
    now = clock.now()
    if not runner.advance(run_id):
        # It may have been queued by a machine whose clock is a little ahead.
        early = Run.objects.filter(pk=run_id, lease="", due_at__gt=now, due_at__lte=now + LONGEST_SKEW)
        for due_at in filter(None, early.values_list("due_at", flat=True)):
            enqueue(run_id=run_id, delay=(due_at - now).total_seconds())


@db_periodic_task(crontab(minute="*"), priority=1)  # type: ignore[untyped-decorator]
def tick() -> None:
    scheduler.tick()


@receiver(lifecycle.run_due)
def enqueue(*, run_id: int, delay: float, **signal: object) -> None:
    """Wakes a worker for the run. What asked for this has committed, so a failure here must not reach it."""
    try:
        if delay:
            advance_run.schedule((run_id,), delay=delay)
        else:
            advance_run(run_id)
    except (Error, sqlite3.Error, OSError) as error:
        log.warning("Could not wake a worker for run %s: %s", run_id, error)
