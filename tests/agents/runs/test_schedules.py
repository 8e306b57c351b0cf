from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from agents.actions import members
from agents.loop import scheduler
from agents.models import Run
from agents.runs import lifecycle, schedules
from tests.factories import ScheduleFactory
from tests.scripted import call, play

pytestmark = pytest.mark.django_db
START = datetime(2026, 6, 1, 8, 0, tzinfo=UTC)


@pytest.fixture(autouse=True)
def tick_after():
    with time_machine.travel(START, tick=False) as traveller:

        def tick(**delta):
            traveller.shift(timedelta(**delta))
            scheduler.tick()
            return Run.objects.count()

        yield tick


def test_it_fires_when_due_and_once_for_a_repeated_tick(tick_after):
    schedule = ScheduleFactory(when="30m", prompt="Look.")
    assert [tick_after(minutes=29), tick_after(seconds=90), tick_after(seconds=0)] == [0, 1, 1]
    assert Run.objects.values_list("trigger", "text").get() == ("schedule", "Look.")
    schedule.refresh_from_db()
    assert schedule.next_at == START + timedelta(hours=1)


def test_three_days_of_sleep_catch_up_once(tick_after):
    ScheduleFactory(when="30m")
    assert tick_after(days=3, minutes=28) == 1
    play(Run.objects.get())
    assert [tick_after(minutes=3), tick_after(minutes=27)] == [1, 2]


def test_nothing_piles_up_behind_a_waiting_run(tick_after):
    ScheduleFactory(when="30m")
    tick_after(minutes=30)
    run = play(Run.objects.get(), call("ask", question="Which?"))
    assert [tick_after(minutes=30), tick_after(minutes=30)] == [1, 1]
    lifecycle.stop_run(run=run)
    assert tick_after(minutes=30) == 2


@pytest.mark.parametrize("everything", [False, True])
def test_a_pause_queues_nothing_and_resuming_catches_up_once(tick_after, everything):
    schedule = ScheduleFactory(when="30m")
    agent = None if everything else schedule.agent
    members.set_paused(agent=agent, paused=True)
    assert [tick_after(hours=1), tick_after(hours=1)] == [0, 0]
    members.set_paused(agent=agent, paused=False)
    assert [tick_after(minutes=1), tick_after(minutes=1)] == [1, 1]


def test_times_of_day_follow_the_owners_zone():
    schedule = ScheduleFactory(when="daily 9am")
    schedules.set_zone(name="america/new york")
    schedule.refresh_from_db()
    assert schedule.next_at == datetime(2026, 6, 1, 13, 0, tzinfo=UTC)


def test_a_clock_that_steps_back_does_not_fire_twice(tick_after):
    ScheduleFactory(when="daily 9am")
    tick_after(hours=1)
    play(Run.objects.get())
    assert [tick_after(minutes=-5), tick_after(minutes=6)] == [1, 1]


def test_a_clock_that_was_a_year_ahead_does_not_silence_it(tick_after):
    ScheduleFactory(when="daily 9am")
    tick_after(days=365)
    play(Run.objects.get())
    assert [tick_after(days=-365), tick_after(hours=1)] == [1, 2]
