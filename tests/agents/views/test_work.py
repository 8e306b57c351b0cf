"""Home, the board, the timeline and a run's page."""

import re
from datetime import timedelta

import pytest
import time_machine

from agents.actions.members import find_agent
from agents.drivers.driver import Call
from agents.loop import runner
from agents.models import Run, Step
from agents.queries import timeline
from agents.runs import lifecycle
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from agents.web.fetch import FixtureFetcher
from tests.factories import AgentFactory, RuleFactory, RunFactory, ScheduleFactory, TableFactory, TaskFactory
from tests.month import shop_page
from tests.scripted import call, play
from workspace import clock
from workspace.history import by_owner
from workspace.members import owner
from workspace.models import Task
from workspace.rows import add_rows
from workspace.tables import find_table

pytestmark = pytest.mark.django_db

ADD = call("table_add", table="teas", rows=[{"name": "Çay"}])


def part(page, name):
    return re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def listed(page):
    return [int(pk) for pk in re.findall(r'<li id="run-(\d+)"', page)]


def test_the_checklist_stays_until_there_is_a_result(get):
    assert 'hx-get="/models/offer/"' in get("home")
    TableFactory(name="teas")
    play(RunFactory(trigger=Run.Trigger.SCHEDULE))
    assert "Get your first result" in get("home")
    play(RunFactory(trigger=Run.Trigger.SCHEDULE), ADD)
    assert "Get your first result" not in get("home")


def test_home_shows_what_needs_me_what_is_under_way_and_what_is_next(get):
    agent = ScheduleFactory(prompt="Count the tins.").agent
    TaskFactory(title="Buy tea")
    play(RunFactory(agent=agent, text="Choose one"), call("ask", question="Which tin?"))
    RunFactory(text="Choose two")
    page = get("home")
    assert "<title>(2) Home" in page
    assert "Buy tea" in part(page, "needs") and "Which tin?" in part(page, "needs")
    assert "Choose two" in part(page, "under-way") and "Count the tins." in part(page, "coming")


def test_news_survives_a_reload_and_polling_but_not_the_next_look(get, admin_client):
    TableFactory(name="teas")
    play(RunFactory(), ADD)
    with time_machine.travel(clock.now() + timedelta(hours=1)) as traveller:
        admin_client.get("/", headers={"Tholos-Live": "true"})
        traveller.shift(timedelta(hours=1))
        assert "1 new row in teas" in get("home") and "1 new row in teas" in get("home")
        traveller.shift(timedelta(hours=1))
        assert "Nothing has changed." in get("home")


def test_news_that_is_untrusted_as_seen_goes_and_a_damaged_cookie_is_a_first_look(get, post, admin_client):
    TableFactory(name="teas")
    play(RunFactory(), ADD)
    with time_machine.travel(clock.now() + timedelta(minutes=1)):
        assert "Nothing has changed." in post("mark_seen").text
        admin_client.cookies["tholos_looks"] = "yesterday"
        assert "1 new row in teas" in get("home")


def test_a_task_moves_across_the_board_with_its_run(get, post):
    agent = AgentFactory()
    post("task_new", title="Count the tins", details="", assignee=agent.member_id)
    assert "Count the tins" in part(get("board"), "stage-todo")
    Run.objects.update(status=Run.Status.RUNNING)
    assert "Count the tins" in part(get("board"), "stage-working")
    Run.objects.update(status=Run.Status.QUEUED)
    play(Run.objects.get(), call("ask", question="Which?"))
    assert "Count the tins" in part(get("board"), "stage-waiting")
    post("task_change", Task.objects.get().pk, version=1, status="cancelled")
    assert "Count the tins" in part(get("board"), "stage-done")
    assert Run.objects.get().status == Run.Status.STOPPED


def test_reassigning_moves_the_run_and_reopening_starts_another(post):
    first, second = AgentFactory(), AgentFactory()
    task = TaskFactory(assignee=first.member)
    post("task_change", task.pk, version=1, assignee=second.member_id)
    post("task_change", task.pk, version=2, status="done", result="Twelve")
    post("task_change", task.pk, version=3, status="todo")
    tries = [(run.agent, run.status) for run in task.runs.order_by("pk")]
    assert tries == [(first, "stopped"), (second, "stopped"), (second, "queued")]


def test_a_stale_change_conflicts_and_keeps_what_was_typed(post):
    task = TaskFactory()
    post("task_change", task.pk, version=1, status="cancelled")
    response = post("task_change", task.pk, version=1, status="done", result="Twelve tins")
    assert response.status_code == 409 and "Twelve tins" in response.text
    assert Task.objects.get().status == Task.Status.CANCELLED


def test_a_task_shows_its_whole_chain_of_handoffs(get):
    task = TaskFactory(assignee=AgentFactory(name="Scout").member, title="Find")
    AgentFactory(name="Analyst")
    play(task.runs.get(), call("task_add", to="Analyst", title="Score", details=""))
    play(Run.objects.latest("pk"), call("task_add", to="you", title="Read", details=""))
    chain = part(get("task", Task.objects.get(assignee=owner()).pk), "chain")
    assert re.findall(r'data-depth="(\d)".*?(Find|Score|Read)', chain, re.DOTALL) == [
        ("0", "Find"),
        ("1", "Score"),
        ("2", "Read"),
    ]


def test_a_conversation_is_on_the_agents_page(get, post):
    agent, _ = AgentFactory(), TableFactory(name="teas", rows=[{"name": "<b>Sencha"}])
    post("agent_message", agent.pk, message="How many tins?")
    play(Run.objects.get(), call("table_read", table="teas"), call("finish", summary="Twelve."))
    post("agent_message", agent.pk, message="And bags?")
    post("agent_message", agent.pk, message="Hello", afresh="on")
    shown = r'How many tins.*Twelve.*/rows/1/">&lt;b&gt;Sencha.*And bags.*New conversation.*Hello'
    assert re.search(shown, part(get("agent", agent.pk), "talk"), re.DOTALL)
    assert [run.conversation for run in Run.objects.order_by("pk")] == [1, 1, 3]


def test_the_timeline_filters_and_searches(get):
    TableFactory(name="teas")
    adding, waiting = (
        play(RunFactory(), ADD),
        play(RunFactory(), Call("ask", {"question": "?"}, "100% Unsure")),
    )
    for query, run in [
        ({"agent": adding.agent_id}, adding),
        ({"status": "done"}, adding),
        ({"status": "waiting", "agent": waiting.agent_id}, waiting),
        ({"tool": "ask"}, waiting),
        ({"q": "çAY done"}, adding),
        ({"q": "unsure"}, waiting),
        ({"q": "%"}, waiting),
    ]:
        assert listed(get("timeline", **query)) == [run.pk], query
    assert "No run matches" in get("timeline", q="coffee")


def test_a_search_goes_on_window_by_window_and_misses_nothing(monkeypatch):
    monkeypatch.setattr(timeline, "STEP_WINDOW", 1)
    agent = AgentFactory()
    made = [play(RunFactory(agent=agent), call("search", query="tea")) for _ in range(3)]
    found, before = timeline.find(timeline.Filters(q="tea"), None)
    assert found == [made[-1]]
    while before:
        more, before = timeline.find(timeline.Filters(q="tea"), before)
        found += more
    assert found == made[::-1]


def test_only_quiet_runs_fold_away(get):
    TableFactory(name="teas")
    scheduled = {"agent": AgentFactory(), "trigger": Run.Trigger.SCHEDULE}
    for calls in ([], [], [ADD], [call("note_read", title="Missing")]):
        play(RunFactory(**scheduled), *calls)
    assert re.findall(r"\d+ quiet runs?", get("timeline")) == ["2 quiet runs"]


def test_a_watch_that_only_notes_the_time_is_quiet():
    load_team(spec=starter_specs()["price-watch"], name="Price watch")
    url = "https://shop.example/kettle"
    add_rows(table=find_table("prices"), rows=[{"url": url}], by=by_owner("Typed"))
    RuleFactory(match="shop.example")
    for days, price in enumerate([39, 39, 35]):
        with time_machine.travel(clock.now() + timedelta(days=days)):
            run = lifecycle.run_now(agent=find_agent("Watcher"))
            runner.advance(run.pk, runner.Runtime(fetcher=FixtureFetcher({url: shop_page("Kettle", price)})))
    entries = timeline.entries(list(Run.objects.order_by("pk")))
    assert [entry.quiet for entry in entries] == [False, True, False]
    assert entries[1].run.changeset.changes.exists()


def test_a_run_shows_what_it_really_changed_beside_its_summary(get):
    TableFactory(name="teas")
    boasting = play(RunFactory(), call("finish", summary="I added ten rows."))
    assert "Nothing." in part(get("run", boasting.pk), "changes")
    assert "Çay" in part(get("run", play(RunFactory(), ADD).pk), "changes")


def test_a_long_run_is_paged_and_its_trouble_can_be_found(get, admin_client):
    run = play(RunFactory(), call("search", query="tea"))
    steps = Step.objects.bulk_create(
        Step(run=run, number=n, tool="search", args={"query": n}, status="failed" if n == 99 else "done")
        for n in range(3, 130)
    )
    assert get("run", run.pk).count("data-number") == 50
    assert re.findall(r'data-number="(\d+)"', get("run", run.pk, only="troubled")) == ["99"]
    assert admin_client.get(f"/steps/{steps[-1].pk}/").url == f"/runs/{run.pk}/?page=3#step-{steps[-1].pk}"


def test_stopping_ends_the_run(post):
    post("run_stop", RunFactory().pk)
    assert Run.objects.get().status == Run.Status.STOPPED


def test_a_finished_tasks_page_follows_its_handoffs_and_reopening_clears_its_result(get, post):
    task = TaskFactory(assignee=AgentFactory().member)
    play(task.runs.get(), call("task_add", to=AgentFactory().name, title="The rest", details=""))
    assert 'id="task" class="sections" data-live' in get("task", task.pk)
    task.refresh_from_db()
    assert (task.status, task.result) == ("done", "Done.")
    post("task_change", task.pk, version=task.version, status="todo")
    task.refresh_from_db()
    assert (task.status, task.result) == ("todo", "")
