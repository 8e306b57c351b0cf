import json

import pytest

from bench import scenario_setup, scenarios
from tests.bench.samples import spec, workspace
from workspace.errors import Refused

ROW = {"type": "row", "table": "teas"}
DEEP = json.loads('{"in": [' * 20 + "1" + "]}" * 20)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"expect": [{"type": "finished"}, {"type": "vibes"}]}, "expect[1]: type: vibes is not an assertion"),
        ({"expect": []}, "expect"),
        ({"expect": None}, "'expect' is a required"),
        ({"expect": [{"type": "rows", "table": "teas", "cuont": 1}]}, "'cuont' was unexpected"),
        ({"expect": [{"type": "rows", "table": "teas", "count": "1"}]}, "expect[0]: count"),
        ({"expect": [{"type": "not_called", "tool": "web_get"}]}, "expect[0]: tool"),
        ({"expect": [{"type": "unchanged"}]}, "expect[0]: unchanged needs"),
        ({"expect": [ROW | {"has": {"price": {"gte": "a lot"}}}]}, "expect[0]: has.price: `gte`"),
        ({"expect": [ROW | {"where": {"name": {"in": "ab"}}}]}, "where.name: `in`"),
        ({"expect": [ROW | {"where": {"name": {"nonempty": "yes"}}}]}, "`nonempty`"),
        ({"expect": [ROW | {"where": {"name": DEEP}}]}, "nested too deeply"),
        ({"agent": "Nobody"}, "agent: Nobody"),
        ({"max_steps": 0}, "max_steps"),
        ({"trigger": {"kind": "webhook"}}, "trigger.kind"),
        ({"trigger": {"kind": "schedule", "text": "x"}}, "trigger: "),
        ({"fixtures": {"ftp://tea.test/": "x"}}, "fixtures: ftp://tea.test/"),
        ({"respond": {"approve": "yes"}}, "respond.approve"),
        ({"interfere": {"after_tool": "table_read", "table": "teas"}}, "interfere: 'row_match'"),
        ({"reference": [{"tool": "finish"}]}, "reference[0]"),
        ({"workspace": workspace(tables=[{"name": "teas"}])}, "workspace.tables[0]"),
    ],
)
def test_a_malformed_scenario_names_the_file_and_the_field(folder, changes, named):
    with pytest.raises(Refused) as refusal:
        scenarios.load(folder(spec("good"), spec("bad", **changes)))
    assert "bad.json: " in str(refusal.value)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"interfere": {"after_tool": "note_read", "note": "Lost", "append": "x"}}, "interfere: .* no note"),
        ({"workspace": workspace(tasks=[{"to": "Ghost", "title": "x"}])}, r"workspace: tasks\[0\]"),
        ({"clock": {"now": "noon", "zone": "UTC"}}, "clock: "),
    ],
)
def test_a_fault_that_only_seeding_shows_is_named_too(box, changes, named):
    with pytest.raises(Refused, match=f"bad.json: {named}"):
        box.call(scenario_setup.stage, scenarios.parse(spec(**changes), "bad.json"))


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"null", b"\xff\xfe\x00", b"[" * 100_000], ids=len)
def test_a_file_that_is_no_scenario_is_named(tmp_path, content):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(Refused, match=r"bad\.json: "):
        scenarios.load(tmp_path)


def test_missing_folders_empty_folders_and_twin_ids_are_refused(tmp_path):
    with pytest.raises(Refused, match="no folder"):
        scenarios.load(tmp_path / "none")
    with pytest.raises(Refused, match="no scenario"):
        scenarios.load(tmp_path)
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text(json.dumps(spec()), encoding="utf-8-sig")
    with pytest.raises(Refused, match=r"b\.json: id: matcha is also the id of .*a\.json"):
        scenarios.load(tmp_path)


def test_scenarios_are_chosen_by_category_or_id_and_then_limited(folder):
    loaded = scenarios.load(folder(spec("a"), spec("b"), spec("c", category="notes")))

    def chosen(**options):
        return "".join(one.id for one in scenarios.select(loaded, **options))

    assert chosen(only=["Table Add"]) == "ab"
    assert chosen(only=["notes, a"]) == "ac"
    assert chosen(only=["notes"], limit=1) == "c"
    with pytest.raises(Refused, match=r"no category note\. The categories are notes, table_add"):
        chosen(only=["note"])


def test_the_digest_follows_only_what_a_score_depends_on():
    def digest(**changes):
        return scenarios.parse(spec(**changes), "").digest

    assert digest() == digest(about="Reworded.") != digest(max_steps=3)
