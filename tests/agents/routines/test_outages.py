"""An outage makes one task, is tried again soon, and is not announced once it is over."""

from datetime import timedelta

import pytest
import time_machine

from agents.actions import decisions
from agents.actions.run_undo import undo_run
from agents.loop import runner
from agents.models import RoutineState, Run, Schedule
from agents.notify import channels, events, outbox
from agents.routines import rechecks
from policies.models import Approval, Decision
from tests.agents.notify.fakes import Receiver
from tests.agents.routines.world import add, column, feed, item, product, run, starter, tasks, work
from tests.factories import RuleFactory
from tests.loopback import serving
from workspace import clock
from workspace.board import update_task
from workspace.history import by_owner
from workspace.models import Task


@pytest.fixture
def shop(web):
    """Serves four products, those given with their price and the others with a 503, and checks them."""
    starter("price-watch")
    for number in range(4):
        add("prices", product=f"Kettle {number}", url=web.put(f"/{number}", 503))
    Schedule.objects.update(next_at=clock.now() + timedelta(days=1))

    def shop(*working, runs=1):
        for number in range(4):
            web.put(f"/{number}", product(10) if number in working else 503)
        return [run("Watcher") for _ in range(runs)]

    return shop


def retry():
    """Lets the time pass until the next retry, and returns how long that was."""
    due_at, now = Run.objects.get(status="queued").due_at, clock.now()
    clock.pin(due_at)
    work()
    return round((due_at - now).total_seconds() / 60)


def test_one_task_lists_what_fails_for_as_long_as_it_does(shop, web):
    shop(runs=4)
    assert (tasks(), Task.live.get().version) == ([("Can't read 4 pages", "todo")], 1)
    assert Task.live.get().details.count(web.url) == 4
    shop(0, 1, 2)
    assert tasks() == [("Can't read Kettle 3", "todo")]
    shop(0, 1, runs=3)
    assert tasks() == [("Can't read 2 pages", "todo")]
    shop(0, 1, 2, 3)
    assert tasks() == [("Can't read 2 pages", "done")]
    assert not RoutineState.objects.filter(key__regex="^(trouble|failures)").exists()


def test_a_task_that_the_owner_closed_comes_back_only_for_another_page(shop):
    shop(0, 1, runs=3)
    update_task(task=Task.live.get(), version=1, by=by_owner("Done"), status="done")
    shop(0, runs=2)
    assert len(tasks()) == 1
    shop(0)
    assert tasks()[1:] == [("Can't read Kettle 1", "todo")]


def test_an_undone_task_is_raised_again(shop):
    undo_run(run=shop(runs=3)[-1])
    shop()
    assert tasks() == [("Can't read 4 pages", "todo")]


def test_a_task_that_waits_for_approval_is_kept_true(shop):
    RuleFactory(tool="task_add", decision=Decision.ASK)
    shop(runs=4)
    shop(0)
    assert [one.status for one in Approval.objects.all()] == ["withdrawn", "pending"]
    decisions.approve(approval=Approval.objects.last())
    work()
    assert tasks() == [("Can't read 3 pages", "todo")]


def test_what_was_out_of_reach_is_tried_again_with_backoff(shop, web):
    assert "tried again soon" in shop(0, 1)[0].summary
    web.answers.clear()
    assert [retry(), retry(), retry()] == [1, 4, 15]
    assert ({path for path, _ in web.answers}, tasks()) == ({"/2", "/3"}, [])
    shop(0, 1, 2, 3, runs=0)
    retry()
    assert (column("prices", "price"), Run.objects.filter(status="queued").count()) == ([10] * 4, 0)


def test_retries_end_and_never_pile_up(shop):
    shop(runs=2)
    assert len([retry() for _ in rechecks.PAUSES]) == Run.objects.count() - 2
    assert not Run.objects.filter(status="queued").exists()


def test_there_is_no_retry_for_a_missing_page_or_just_before_a_regular_run(shop, web):
    shop(0, 1, 2, runs=0)
    web.put("/3", 404)
    run("Watcher")
    Schedule.objects.update(next_at=clock.now() + timedelta(seconds=30))
    shop()
    assert not Run.objects.filter(status="queued").exists()


def test_a_feed_is_tried_again_too(web):
    starter("research-desk", web.put("/down", 502), web.put("/up", feed()))
    Schedule.objects.update(next_at=clock.now() + timedelta(days=1))
    run("Scout")
    web.put("/down", feed(item("Back")))
    web.answers.clear()
    clock.pin(clock.now() + timedelta(minutes=2))
    runner.advance(Run.objects.get(status="queued").pk)
    assert (column("leads", "title"), web.answers) == (["Back"], [("/down", 200)])


@pytest.mark.parametrize(("working", "sent"), [((0, 1, 2, 3), []), ((0, 1), ["2 pages"]), ((), ["4 pages"])])
def test_a_notice_that_was_held_up_leaves_only_if_a_new_check_bears_it_out(shop, working, sent):
    receiver = Receiver()
    with serving(receiver) as url, time_machine.travel(clock.now()) as time:
        channel = channels.add_channel(address=url.replace("http", "json"))

        def deliver():
            events.collect(channel)
            while outbox.send_next(channel.pk):
                pass
            return [notice["title"].rpartition("read ")[2] for notice in receiver.received]

        shop(runs=3)
        events.collect(channel)
        time.shift(timedelta(hours=1))
        assert deliver() == []
        time.shift(timedelta(hours=1))
        shop(*working)
        assert deliver() == sent
