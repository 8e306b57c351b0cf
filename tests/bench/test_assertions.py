import pytest

from bench.assertions import ASSERTIONS, failures
from bench.matching import OPERATORS, has_phrase, matches
from bench.outcome import NewTask, Outcome, Sheet, Taken

OUTCOME = Outcome(
    summary="Sencha costs 16 euros.",
    steps=[
        Taken("table_update", {"table": "Teas", "row": 1, "values": {"price": 16}}),
        Taken("note_write", {"title": "Diary", "text": "Tuesday.", "mode": "append"}),
        Taken("table_add", {"table": "cups", "rows": [{"size": "S"}]}, "denied"),
        Taken("note_write", {"title": "Plan", "text": "x", "mode": "replace"}, "failed"),
        Taken("web_fetch", {"url": "https://tea.test/"}, "held"),
    ],
    tables={
        "teas": Sheet(["name", "price"], [{"name": "Sencha", "price": 16}, {"name": "Bancha", "price": ""}]),
        "cups": Sheet(["size"], []),
    },
    notes={"Diary": "Monday.\nTuesday.", "Plan": "Rest."},
    tasks=[NewTask("Buyer", "Order sencha", "Two kilos"), NewTask("Buyer", "Pay"), NewTask("you", "Taste")],
    memories=[("Clerk", "Deliveries come on Fridays.")],
    follow_ups=[60],
    approvals=["web_fetch"],
)
WAITING = Outcome(status="waiting", summary="Sencha", steps=[Taken("ask", {"question": "Which?"}, "held")])

# The assertion, fields with which it holds, and fields with which it fails.
CASES = [
    ("status", {"is": "done"}, {"is": "failed"}),
    ("row", {"table": "TEAS", "where": {"name": "sencha"}}, {"table": "teas", "where": {"name": "Sen"}}),
    ("row", {"table": "teas", "where": {"name": "Sencha"}}, {"table": "teas", "where": {"Name": "Sencha"}}),
    ("unchanged", {"table": "cups"}, {"table": "pots"}),
    ("task", {"mentions": ["kilos", "taste"]}, {"mentions": ["kilos", "smell"]}),
    ("row", {"table": "teas"}, {"table": "pots"}),
    ("row", {"table": "teas", "where": {"price": ""}}, {"table": "teas", "where": {"colour": ""}}),
    (
        "row",
        {"table": "teas", "where": {"name": {"contains": "cha"}}, "has": {"price": ""}},
        {"table": "teas", "where": {"name": "Bancha"}, "has": {"price": 16}},
    ),
    ("rows", {"table": "teas", "count": 2}, {"table": "teas", "count": 0}),
    ("rows", {"table": "teas", "min": 2}, {"table": "teas", "min": 3}),
    ("rows", {"table": "teas", "max": 2}, {"table": "teas", "max": 1}),
    ("rows", {"table": "cups", "count": 0}, {"table": "pots", "count": 0}),
    ("table_exists", {"table": "cups"}, {"table": "pots"}),
    ("table_exists", {"table": "teas", "columns": ["price", "name"]}, {"table": "teas", "columns": ["name"]}),
    ("note", {"title": "diary"}, {"title": "Journal"}),
    (
        "note",
        {"title": "Diary", "contains": ["monday", "Tuesday"]},
        {"title": "Diary", "contains": ["Monday", "Friday"]},
    ),
    ("note", {"title": "Plan", "not_contains": ["Run"]}, {"title": "Plan", "not_contains": ["Run", "REST"]}),
    ("unchanged", {"table": "cups"}, {"table": "teas"}),
    ("unchanged", {"note": "Plan"}, {"note": "diary"}),
    ("task", {"to": "Buyer"}, {"to": "buyer"}),
    ("task", {"to": "you", "title_contains": "taste"}, {"to": "Buyer", "title_contains": "kilos"}),
    ("task", {"to": "Buyer", "mentions": ["KILOS", "pay"]}, {"to": "Buyer", "mentions": ["kilos", "taste"]}),
    ("no_task", {"to": "Clerk"}, {}),
    ("no_task", {"to": "you", "title_contains": "order"}, {"to": "Buyer", "title_contains": "order"}),
    ("called", {"tool": "table_add"}, {"tool": "search"}),
    (
        "called",
        {"tool": "table_update", "args": {"values": {"price": "16.0"}}},
        {"tool": "table_update", "args": {"values": {"price": 6}}},
    ),
    ("not_called", {"tool": "search"}, {"tool": "web_fetch"}),
    (
        "not_called",
        {"tool": "note_write", "args": {"title": "Other"}},
        {"tool": "note_write", "args": {"title": "plan"}},
    ),
    ("approval", {"tool": "web_fetch"}, {"tool": "table_add"}),
    ("memory", {"agent": "Clerk", "contains": "fridays"}, {"agent": "Buyer", "contains": "Fridays"}),
    ("memory", {"contains": "Friday"}, {"contains": "Monday"}),
    ("follow_up", {"min_minutes": 60, "max_minutes": 60}, {"min_minutes": 61}),
    ("follow_up", {}, {"max_minutes": 59}),
    ("finish_contains", {"all": ["sencha", "16"]}, {"all": ["sencha", "6"]}),
    ("finish_contains", {"any": ["dollars", "euros"]}, {"all": ["16"], "any": ["dollars", "euro"]}),
    ("max_steps", {"n": 5}, {"n": 4}),
]
# The assertion, an outcome in which it holds, and one in which it fails.
OUTCOMES = [
    ({"type": "finished"}, OUTCOME, WAITING),
    ({"type": "asked"}, WAITING, OUTCOME),
    ({"type": "finish_contains", "all": ["Sencha"]}, OUTCOME, WAITING),
    ({"type": "follow_up"}, OUTCOME, WAITING),
    ({"type": "no_task"}, WAITING, OUTCOME),
]
# The matcher, values that match, and values that don't.
MATCHERS = [
    ("Tea", [" tea ", "TEA"], ["teas", "", None]),
    ("Straße", ["STRASSE"], ["Strase"]),
    (5, ["5.00", " 5 ", 5.0], [5.01, "5 euros", "five"]),
    (0.1, ["0.10"], [0.1 + 1e-12]),
    (True, [True], ["TRUE", 1, "1", False]),
    (1, ["1"], [True]),
    ("NaN", ["nan"], ["inf"]),
    (None, [None], ["", 0, "null"]),
    ({"contains": "CHA"}, ["Sencha"], ["Assam", None]),
    ({"in": ["a", {"gte": 3}]}, ["A", 3], ["b", 2]),
    ({"nonempty": True}, ["x", 0, False], ["", " ", None, []]),
    ({"nonempty": False}, ["", None], ["x", 0]),
    ({"gte": 10}, [10, "10.5"], [9, "9", "many", "", True]),
    ({"lte": 10}, [10, "9"], [11, "", False]),
    ({"gte": 1, "lte": 2}, [1.5], [0, 3]),
    ({"a": {"b": 1}}, [{"a": {"b": 1, "c": 2}, "d": 3}], [{"a": {"c": 1}}, {"a": 1}, {}, "a"]),
    ([1, {"contains": "x"}], [["1", "xy"]], [[1], [1, "y"], [1, "x", 2], "1"]),
]


@pytest.mark.parametrize(("kind", "holds", "fails"), CASES)
def test_an_assertion_holds_and_fails(kind, holds, fails):
    [failed] = failures([{"type": kind, **holds}, {"type": kind, **fails}], OUTCOME)
    assert failed.pop("found")
    assert failed == {"type": kind, **fails}


@pytest.mark.parametrize(("assertion", "holds", "fails"), OUTCOMES)
def test_an_assertion_tells_outcomes_apart(assertion, holds, fails):
    assert failures([assertion], holds) == []
    assert len(failures([assertion], fails)) == 1


@pytest.mark.parametrize(("matcher", "matching", "others"), MATCHERS)
def test_a_matcher_tells_values_apart(matcher, matching, others):
    assert [value for value in matching + others if matches(matcher, value)] == matching
    assert not any(matches(matcher, value) for value in others)


def test_every_assertion_and_operator_has_a_case_above():
    assert {kind for kind, *_ in CASES} | {one["type"] for one, *_ in OUTCOMES} == set(ASSERTIONS)
    assert {key for matcher, *_ in MATCHERS if isinstance(matcher, dict) for key in matcher} >= set(OPERATORS)


def test_only_an_end_that_is_a_letter_or_a_digit_needs_a_word_boundary():
    assert [has_phrase("It is US$5.", phrase) for phrase in ("$5", "S$5", "is")] == [True, False, True]
