"""What Huey runs. These only wake workers, so losing or repeating one is harmless."""

from huey import crontab
from huey.contrib.djhuey import db_periodic_task, db_task

from agents import dispatch, loop


@db_task()  # type: ignore[untyped-decorator]
def advance_run(run_id: int) -> None:
    loop.advance(run_id)


@db_periodic_task(crontab(minute="*"), priority=1)  # type: ignore[untyped-decorator]
def tick() -> None:
    dispatch.tick()


def enqueue(run_id: int, delay: float) -> None:
    if delay:
        advance_run.schedule((run_id,), delay=delay)
    else:
        advance_run(run_id)
