from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse

from agents.models import Limits, Run
from agents.queries import inbox
from agents.runs import lifecycle, limits
from tests.factories import AgentFactory, RunFactory, ScheduleFactory, TableFactory, TaskFactory
from tests.scripted import call, play, results
from tholos_site.sign_in import owner_user
from workspace.history import by_owner
from workspace.models import Row, Task

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def noon(time_machine):
    time_machine.move_to(datetime(2026, 6, 1, 12, tzinfo=UTC))


def limit(**fields):
    limits.save_limits(limits=Limits(pk=1, **fields))


def told():
    return list(Task.objects.filter(assignee__is_owner=True).values_list("title", flat=True))


def hand_to(name, title="Again"):
    return call("task_add", to=name, title=title, details="")


def drain(steps_for):
    """Play every run that comes due, and give up on a chain that doesn't end."""
    for _ in range(40):
        run = lifecycle.ready().first()
        if run is None:
            return
        play(run, *steps_for(run))
    pytest.fail("The chain never ended.")


def test_a_circle_of_handoffs_stops():
    after = {"A": "B", "B": "C", "C": "A"}
    first, *_ = (AgentFactory(name=name) for name in after)
    RunFactory(agent=first)
    drain(lambda run: [hand_to(after[run.agent.name])])
    assert (Run.objects.count(), told()) == (9, ["Stopped a chain of handoffs that A began"])


def test_handoffs_that_branch_stop_and_are_told_once_even_if_dismissed():
    limit(chain_handoffs=6)
    RunFactory(agent__name="A")

    def branch(run):
        Task.objects.filter(assignee__is_owner=True).update(status="done")
        return [hand_to("A", "Left"), hand_to("A", "Right")]

    drain(branch)
    assert (Run.objects.count(), len(told())) == (7, 1)


def test_a_stopped_chain_can_still_reach_the_owner_and_stops_no_other():
    limit(handoff_depth=1)
    agent = AgentFactory(name="A")
    play(RunFactory(agent=agent), hand_to("A"))
    refused, reached, _ = results(play(lifecycle.ready().get(), hand_to("A"), hand_to("you")))
    assert ("error" in refused, "task" in reached) == (True, True)
    assert "task" in results(play(RunFactory(agent=agent), hand_to("A")))[0]


def test_follow_ups_stop(time_machine):
    limit(chain_follow_ups=3)
    run = RunFactory(agent__name="A")
    while run:
        play(run, call("follow_up", minutes=5, note="Again"))
        time_machine.shift(timedelta(minutes=6))
        run = lifecycle.ready().first()
    assert (Run.objects.count(), told()) == (4, ["Stopped a chain of follow-ups that A began"])


def test_a_run_that_writes_too_much_is_ended():
    limit(model_writes=30)
    TableFactory(name="t")
    adds = [call("table_add", table="t", rows=[{"price": n}] * 20) for n in range(5)]
    run = play(RunFactory(agent__name="A"), *adds)
    assert (run.status, Row.objects.count(), told()) == ("failed", 40, ["A wrote too much in one run"])


def test_approvals_do_not_pile_up():
    limit(pending_approvals=2)
    agent = AgentFactory(name="A")
    played = [play(RunFactory(agent=agent), call("web_fetch", url="shop.test")) for _ in range(4)]
    assert (inbox.pending().count(), told()) == (2, ["A has too many approvals waiting"])
    assert results(played[-1])[0] == {"error": limits.TOO_MANY_APPROVALS}


@pytest.mark.parametrize(("fields", "seconds"), [({"daily_runs": 1}, 0), ({"daily_model_minutes": 1}, 61)])
def test_a_days_limit_keeps_the_work_for_tomorrow_but_not_the_owners(time_machine, fields, seconds):
    limit(**fields)
    schedule = ScheduleFactory(agent__name="A")
    agent = schedule.agent
    Run.objects.filter(pk=play(RunFactory(agent=agent)).pk).update(model_seconds=seconds)
    scheduled = play(RunFactory(agent=agent, trigger="schedule", schedule=schedule))
    webhook = play(TaskFactory(assignee=agent.member, by=by_owner("API", untrusted=True)).runs.get())
    assert (scheduled.status, webhook.status, told()) == (
        "waiting",
        "waiting",
        ["A is resting until tomorrow"],
    )
    assert play(TaskFactory(assignee=agent.member).runs.get()).status == "done"
    time_machine.shift(timedelta(hours=12))
    assert play(scheduled).status == "done"


def test_raising_a_limit_in_the_admin_lets_resting_runs_go_on(client):
    limit(daily_runs=1)
    schedule = ScheduleFactory()
    play(RunFactory(agent=schedule.agent))
    resting = play(RunFactory(agent=schedule.agent, trigger="schedule", schedule=schedule))
    client.force_login(owner_user())
    page = client.get(reverse("admin:agents_limits_changelist"), follow=True)
    client.post(page.request["PATH_INFO"], page.context["adminform"].form.initial | {"daily_runs": 5})
    assert play(resting).status == "done"
