"""A new tool, routine or reader is one file. Each test drops such a file into its package."""

import json
import sys
from importlib import import_module

import pytest
from django.urls import reverse

from agents.actions import decisions
from agents.actions.members import find_agent
from agents.loop import runner
from agents.queries import inbox
from agents.routines.routine import ROUTINES
from agents.runs import lifecycle
from agents.teams.exporting import export_workspace
from agents.teams.loading import load_team
from agents.tools.tool import TOOLS
from agents.web.document import Document
from agents.web.errors import FetchError
from agents.web.reading import READERS, read
from tests.agents.routines.world import column, run
from tests.factories import ModelServerFactory, TableFactory
from tests.scripted import call, results, scripted_model
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.tables import find_table, rename_column

pytestmark = pytest.mark.django_db

TOOL = """
from agents.step_format.schema import STRING
from agents.tools.results import Plain
from agents.tools.tool import OutsideTool, Preview, Target

RING = OutsideTool(
    name="bell_ring",
    line="bell_ring(bell): ring a bell.",
    arguments={"bell": STRING},
    words="ring bells",
    target_words="ring the {} bell",
    call_words="ring the bell at the {bell}".format_map,
    target=lambda context, args: Target.named(args["bell"], None),
    previews=lambda held: (Preview(lead="Everyone will hear the ", subject=one.target) for one in held),
    run=lambda outside, step: Plain({"rung": step.args["bell"]}),
)
"""
ROUTINE = """
from agents.routines import fields
from agents.routines.routine import Routine
from agents.routines.settings import Settings
from agents.routines.turn import Turn


class StampSettings(Settings):
    table = fields.TableField(label="Table to stamp")
    stamp_column = fields.output("the stamp", "stamp", required=True)
    size = fields.LimitField("Size of the stamp", 2, 9)


class Stamp(Turn[StampSettings]):
    def next_calls(self, lease):
        column = self.settings.stamp_column
        bare = (row for row in self.matching() if not self.text_of(row, column))
        return [self.update(row, {column: "*" * self.settings.size}) for row in bare]

    def outcome(self):
        return f"Stamped {self.table}."


STAMP = Routine(name="stamp", about="Stamp: put stars on every row", settings=StampSettings, steps=Stamp)
"""
READER = """
from agents.web.page import Page
from agents.web.reading import Reader

GIF = Reader(
    name="gif",
    takes=lambda document: document.body.startswith(b"GIF8"),
    read=lambda document: Page(document.url, f"A picture of {len(document.body)} bytes."),
)
"""


@pytest.fixture
def add_file(monkeypatch, tmp_path):
    def add(catalog, source):
        package = import_module(catalog.package)
        (tmp_path / "toy.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        vars(catalog).pop("found", None)
        added.append(catalog)

    added = []
    yield add
    for catalog in added:
        sys.modules.pop(f"{catalog.package}.toy", None)
        vars(catalog).pop("found", None)


def test_a_toy_tool_reaches_the_team_file_prompt_schema_gate_card_rules_and_form(add_file, admin_client):
    team = {
        "agents": [{"name": "Ringer", "role": "You ring.", "tools": ["bell_ring"]}],
        "rules": [{"tool": "bell_ring", "match": "fire", "decision": "deny"}],
    }
    with pytest.raises(Refused, match="Unknown tool: bell_ring"):
        load_team(spec=team, name="Bells")
    add_file(TOOLS, TOOL)
    load_team(spec=team, name="Bells")
    ringer = find_agent("Ringer")
    assert export_workspace()["agents"][0]["tools"] == ["bell_ring", "finish"]

    with scripted_model(call("bell_ring", bell="Fire"), call("bell_ring", bell="door")) as model:
        ModelServerFactory(base_url=model.url)
        queued = lifecycle.run_now(agent=ringer, message="Ring.")
        runner.advance(queued.pk)
        card = admin_client.get(reverse("inbox")).text
        decisions.approve(approval=inbox.pending().get())
        runner.advance(queued.pk)

    system = model.requests[0]["messages"][0]["content"]
    assert "\n- bell_ring(bell): ring a bell.\n" in system
    assert "\nbell_ring: needs the owner's approval\n" in system
    offered = model.requests[0]["response_format"]["json_schema"]["schema"]["anyOf"][0]["properties"]
    assert (offered["tool"], offered["args"]["required"]) == ({"const": "bell_ring"}, ["bell"])
    assert results(queued)[:2] == [{"error": "denied by a rule"}, {"rung": "door"}]
    assert "Ringer wants to ring the bell at the door" in card
    assert "Everyone will hear the <strong>door</strong>" in card
    assert "No rule allows it to ring the door bell yet." in card

    rules = admin_client.get(
        reverse("rules"), {"agent": ringer.pk, "tool": "bell_ring", "target": "Tea"}
    ).text
    assert "Agents may never ring the fire bell" in rules
    assert "Ringer would have to ask you to ring the tea bell" in rules
    for form in ("admin:agents_agent_add", "admin:policies_rule_add"):
        assert "Ring bells" in admin_client.get(reverse(form)).text


def test_a_toy_routine_reaches_the_form_and_the_team_file_and_follows_a_rename(add_file, admin_client):
    add_file(ROUTINES, ROUTINE)
    TableFactory(name="letters", rows=[{"name": "To Ann"}])
    address = reverse("admin:agents_agent_add")
    page = admin_client.get(address).text
    assert "Stamp: put stars on every row" in page and "Size of the stamp" in page
    typed = {"name": "Stamper", "role": "You stamp.", "max_steps": 5, "routine": "stamp"}
    typed |= {f"{name}-{n}_FORMS": 0 for name in ("schedules", "accesses") for n in ("TOTAL", "INITIAL")}
    typed |= {"stamp-table": "letters", "stamp-stamp_column": "stamp"}
    assert "less than or equal to 9" in admin_client.post(address, typed | {"stamp-size": 10}).text
    assert admin_client.post(address, typed | {"stamp-size": 3}).status_code == 302

    table = find_table("letters")
    rename_column(column=table.columns[-1], name="seal", version=table.version, by=by_owner("Renamed"))
    assert (run("Stamper").summary, column("letters", "seal")) == ("Stamped letters.", ["***"])

    agent = json.loads(json.dumps(export_workspace()))["agents"][0]
    assert agent["routine"] == {"kind": "stamp", "table": "letters", "stamp_column": "seal", "size": 3}
    load_team(spec={"agents": [agent | {"name": "Twin"}]}, name="Copy")
    assert find_agent("Twin").routine_settings["size"] == 3
    with pytest.raises(Refused, match="stamp has no setting colour"):
        load_team(
            spec={"agents": [agent | {"name": "X", "routine": {"kind": "stamp", "colour": 1}}]}, name="X"
        )


def test_a_toy_reader_takes_bytes_that_were_refused(add_file):
    picture = Document("https://shop.test/a.gif", b"GIF89a")
    with pytest.raises(FetchError, match="can't be read"):
        read(picture)
    add_file(READERS, READER)
    assert read(picture).text == "A picture of 6 bytes."


def test_a_name_that_is_declared_twice_is_an_error(add_file):
    add_file(TOOLS, TOOL.replace('name="bell_ring"', 'name="finish"'))
    with pytest.raises(ValueError, match="declares finish"):
        len(TOOLS)
