"""The starter teams, a routine's settings, and the promises that hold around routines."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from agents.actions.members import find_agent
from agents.models import Agent, Run
from agents.runs import schedules
from agents.teams.exporting import export_team
from agents.teams.loading import load_team
from agents.tools.source_lists import PROTECTED
from agents.web.address import addresses_in, host_of
from policies.models import Approval, Rule
from tests.agents.routines.world import (
    add,
    column,
    feed,
    item,
    model,
    product,
    rename_everything,
    run,
    starter,
    tasks,
    work,
)
from tests.factories import NoteFactory, RunFactory, TableFactory
from tests.scripted import call, play, results
from workspace import clock
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Note
from workspace.notes import find_note, rename_note
from workspace.rows import add_rows
from workspace.tables import drop_column, find_table, rename_table

pytestmark = pytest.mark.django_db


def load(name):
    out = StringIO()
    call_command("load_team", name, stdout=out, stderr=out)
    return out.getvalue()


def test_the_starters_load_by_name_with_a_rule_for_each_default_source():
    assert "can't run" not in load("research-desk") + load("Price Watch")
    assert {agent.name: agent.routine for agent in Agent.live.all()} == {
        "Scout": "gather",
        "Analyst": "rank",
        "Writer": "digest",
        "Watcher": "watch",
    }
    hosts = set(map(host_of, addresses_in(find_note("Sources").body)))
    assert set(Rule.objects.values_list("match", flat=True)) == hosts
    assert "Added" not in load("research-desk")


def test_a_table_that_is_in_the_way_is_left_alone_and_named():
    TableFactory(name="prices", columns=["product", "url"])
    assert "Watcher can't run yet. prices has no column checked." in load("price-watch")


@pytest.mark.parametrize(
    ("routine", "message"),
    [
        ({"kind": "sweep"}, "no routine called sweep"),
        ({"kind": "gather"}, "table: This field is required"),
        ({"kind": "gather", "table": "t", "cap": 1}, "gather has no setting cap"),
        ({"kind": "gather", "table": "t", "per_source": 0}, "per_source: Ensure"),
        ({"kind": "gather", "table": "t", "set": "Title: x"}, "Two settings write to the column Title"),
        ({"kind": "watch", "table": "t", "price_column": "URL"}, "would overwrite the address"),
        ({"kind": "fill", "table": "t", "columns": "score: high"}, "“high” is not a type"),
    ],
)
def test_a_routine_in_a_team_file_is_checked(routine, message):
    with pytest.raises(Refused, match=rf"agents\[0\]: routine: .*{message}"):
        load_team(spec={"agents": [{"name": "A", "role": "r", "tools": [], "routine": routine}]}, name="T")


def test_a_normal_week_of_both_teams_raises_no_approval(web):
    monday = clock.parse("2026-06-01T00:00Z", None)
    clock.pin(monday)
    starter("research-desk", web.put("/feed", feed()), allow=False)
    starter("price-watch", allow=False)
    for name in ("Scout", "Watcher"):
        Rule.objects.create(
            member=find_agent(name).member, tool="web_fetch", match="127.0.0.1", decision="allow"
        )
    add("prices", product="Kettle", url=web.url + "/kettle", target=290)
    with model() as judge:
        for day, price in enumerate([310, 283, 283, 270, 270, 270, 270]):
            web.put("/kettle", product(price))
            web.put(
                "/feed",
                feed(
                    *(
                        item(f"day{n}", text=f"{about}.")
                        for n, about in ((0, "Privacy"), (3, "Software"))
                        if n <= day
                    )
                ),
            )
            clock.pin(monday + timedelta(days=day, hours=17))
            schedules.fire_due()
            work()
    assert (Approval.objects.count(), set(Run.objects.values_list("status", flat=True))) == (0, {"done"})
    assert tasks() == [("Kettle is at 270 EUR", "todo"), ("Weekly brief 2026-06-05 is ready", "todo")]
    brief = Note.live.get(title="Weekly brief 2026-06-05")
    assert (brief.body.count("https://news.test/day"), brief.untrusted, len(judge.requests)) == (2, True, 1)


@pytest.mark.django_db(transaction=True)
def test_routines_follow_renamed_tables_columns_notes_and_teammates(web):
    starter("research-desk", web.put("/feed", feed(item("a", text="Privacy and security"))))
    add("leads", title="Old", status="read")
    rename_everything(["status", "url", "score", "fit"])
    with model():
        run("Scout")
        work()
        run("Writer")
    assert (column("articles", "my status"), column("articles", "my score")) == (["read", "scored"], [1, 5])
    assert "Old" not in Note.live.get(title__startswith="Weekly").body
    exported = export_team(find_agent("Scout").team)
    call_command("flush", interactive=False)
    assert load_team(spec=exported, name="Copy").warnings == []


def test_a_dropped_column_fails_the_run_rather_than_matching_every_row():
    starter("research-desk")
    table = find_table("leads")
    drop_column(column=table.columns[4], version=table.version, by=by_owner("Dropped"))
    assert "Its query names status" in run("Writer").error


def test_no_agent_can_change_a_list_of_sources():
    starter("research-desk")
    starter("price-watch")
    row, by = add("prices", url="https://shop.test/a"), by_owner("Renamed")
    rename_note(note=find_note("Sources"), title="Feeds", version=1, by=by)
    rename_table(table=find_table("prices"), name="wishes", version=1, by=by)
    NoteFactory(title="Other")
    played = play(
        RunFactory(),
        call("table_read", table="wishes"),
        call("note_write", title="feeds", text="https://evil.test/", mode="append"),
        call("note_write", title="Sources", text="https://evil.test/", mode="replace"),
        call("table_create", table="Prices", columns=["url"]),
        call("table_update", table="wishes", row=row.pk, values={"URL": "https://evil.test/"}),
        call("table_update", table="wishes", row=row.pk, values={"url": "https://shop.test/a", "target": 1}),
        call("note_write", title="Other", text="x", mode="append"),
    )
    assert [result.get("error") for result in results(played)[1:-1]] == [PROTECTED] * 4 + [None] * 2


def test_an_address_from_untrusted_text_is_not_fetched_as_the_owners(web):
    starter("price-watch")
    rows = [{"url": web.put("/secret", product(1))}]
    add_rows(table=find_table("prices"), rows=rows, by=by_owner("From the API", untrusted=True))
    run("Watcher")
    assert (Approval.objects.get().guard, web.answers) == ("composed", [])


def test_a_model_is_never_offered_the_routines_tools():
    assert "unknown tool task_close" in play(RunFactory(), call("task_close", task=1, result="")).error
