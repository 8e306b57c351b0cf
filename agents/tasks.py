"""What Huey runs. These only wake workers, so losing or repeating one is harmless."""

import logging
import sqlite3

from huey import crontab
from huey.contrib.djhuey import db_periodic_task, db_task

from agents import dispatch, loop

log = logging.getLogger(__name__)


@db_task()  # type: ignore[untyped-decorator]
def advance_run(run_id: int) -> None:
    loop.advance(run_id)


@db_periodic_task(crontab(minute="*"), priority=1)  # type: ignore[untyped-decorator]
def tick() -> None:
    dispatch.tick()


def enqueue(run_id: int, delay: float) -> None:
    """What asked for this has committed, so a failure here must not reach it."""
    try:
        if delay:
            advance_run.schedule((run_id,), delay=delay)
        else:
            advance_run(run_id)
    except (sqlite3.Error, OSError) as error:
        log.warning("Could not wake a worker for run %s: %s", run_id, error)
