"""Saving schedules, and firing those that are due."""

from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from django.db import IntegrityError, transaction

from agents.models import Run, Schedule
from agents.runs import lifecycle, schedule_syntax
from workspace import cells, clock, preferences
from workspace.members import refuse_if_client
from workspace.text import one_line

ON_TIME = timedelta(minutes=2)

timing_of = lru_cache(maxsize=1024)(schedule_syntax.parse)


def save_schedule(*, schedule: Schedule) -> Schedule:
    """Saves the schedule with its next time. Changing only the prompt keeps that time."""
    refuse_if_client(schedule.agent.member)
    schedule.when = one_line(schedule.when)
    same = Schedule.objects.filter(pk=schedule.pk, when=schedule.when, enabled=True).first()
    schedule.next_at = (
        same.next_at if same else timing_of(schedule.when).after(clock.now(), preferences.zone())
    )
    schedule.save()
    return schedule


@transaction.atomic
def set_zone(*, name: str) -> None:
    """Moves the owner, and every time of day with them. An empty name means this computer's zone."""
    preferences.change(zone=preferences.find_zone(name).key if name.strip() else "")
    cells.settle_all()
    now, zone = clock.now(), preferences.zone()
    for schedule in Schedule.objects.filter(next_at__gt=now):
        if timing_of(schedule.when).crons:
            _move(schedule, timing_of(schedule.when).after(now, zone))


def fire_due() -> None:
    """Fires each due schedule once, however many times it missed. A paused agent's stays due."""
    if preferences.current().paused:
        return
    now, zone = clock.now(), preferences.zone()
    active = Schedule.objects.filter(enabled=True, agent__paused=False, agent__member__deleted=False)
    for schedule in active.select_related("agent__member"):
        if schedule.next_at <= now:
            _fire(schedule, now, zone)
        else:
            _mend(schedule, now, zone)


@transaction.atomic
def _fire(schedule: Schedule, now: datetime, zone: tzinfo) -> None:
    # Counting from when it was due keeps `30m` from drifting by the tick's delay.
    since = schedule.next_at if now - schedule.next_at < ON_TIME else now
    if _move(schedule, timing_of(schedule.when).after(since, zone)):
        # The database refuses a second open run of a schedule, so none piles up behind a waiting one.
        with suppress(IntegrityError):
            text = schedule.prompt or lifecycle.DEFAULT_PROMPT
            lifecycle.queue_run(
                agent=schedule.agent, trigger=Run.Trigger.SCHEDULE, text=text, schedule=schedule
            )


def _mend(schedule: Schedule, now: datetime, zone: tzinfo) -> None:
    """Brings back a time that was set while the clock was far ahead."""
    when = timing_of(schedule.when)
    soonest = when.after(now, zone)
    # A time of day that a small step back brings round again has had its run. A span has no such times.
    latest = soonest + ON_TIME if when.span else max(soonest + timedelta(days=1), when.after(soonest, zone))
    if schedule.next_at > latest:
        _move(schedule, soonest)


def _move(schedule: Schedule, next_at: datetime) -> bool:
    return bool(Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at).update(next_at=next_at))
