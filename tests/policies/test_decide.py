import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.tools.tool import TOOLS
from agents.web.address import host_of
from policies.decide import decide, exceptions_to_asking
from policies.facts import Facts, Origin
from policies.models import Rule
from policies.patterns import escape, name_pattern
from policies.rules import checked_match
from workspace.errors import Refused
from workspace.models import Member
from workspace.text import name_key

ME, OTHER = Member(pk=1, name="Scout"), Member(pk=2, name="Clerk")


def rule(decision, tool="*", match="*", member=None, **fields):
    return Rule(decision=decision, tool=tool, match=match, member=member, **fields)


def decision(rules, tool="web_fetch", target="shop.test", **facts):
    return decide(rules, Facts(ME.pk, TOOLS[tool], target, **facts)).decision


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([], "ask"),
        ([rule("allow")], "allow"),
        ([rule("allow", "web_fetch", "shop.test", ME), rule("deny")], "deny"),
        ([rule("ask", "web_fetch", "*", ME), rule("allow", "*", "*.test")], "allow"),
        ([rule("ask", "*", "*", ME), rule("allow", "web_fetch")], "allow"),
        ([rule("ask", "web_fetch"), rule("allow", "web_fetch", "*", ME)], "allow"),
        ([rule("allow", match="*.test"), rule("ask", match="shop.*")], "ask"),
        ([rule("allow", member=OTHER)], "ask"),
        ([rule("allow", "table_read")], "ask"),
        ([rule("allow", match="*.shop.test")], "ask"),
        ([rule("allow", match="hop.test")], "ask"),
        ([rule("allow", match="sho?.test")], "allow"),
        ([rule("allow", match="https://SHOP.test.:8443/")], "allow"),
    ],
)
def test_the_most_specific_rule_wins_and_deny_beats_all(rules, expected):
    assert decision(rules) == decision(rules[::-1]) == expected


def test_without_a_rule_only_fetching_asks():
    assert decision([], "table_update", "prices") == "allow"


def test_no_rule_keeps_a_run_from_ending_or_asks_about_a_question():
    assert decision([rule("deny")], "finish", "") == "allow"
    assert decision([rule("ask")], "ask", "") == "allow"
    assert decision([rule("deny")], "ask", "") == "deny"


@pytest.mark.parametrize(
    "written", ["bücher.test", "BÜCHER.test.", "xn--bcher-kva.test", "*.test", "bücher。test"]
)
@pytest.mark.parametrize("url", ["https://Bücher.TEST./x", "http://safe.example@xn--bcher-kva.test:80"])
def test_a_host_has_one_spelling(written, url):
    assert decision([rule("allow"), rule("deny", "web_fetch", written)], target=host_of(url)) == "deny"


@settings(derandomize=True)
@given(
    st.text("abßéж1", min_size=1, max_size=9),
    st.sampled_from(["", "u@", "ok.test:p@"]),
    st.booleans(),
    st.booleans(),
)
def test_no_spelling_of_an_address_slips_past_a_deny(label, user, shout, dot):
    host = f"{label}.test"
    spelled = "".join(c.upper() if shout and c != "ß" else c for c in host) + "." * dot
    rules = [rule("allow"), rule("deny", "web_fetch", host)]
    assert decision(rules, target=host_of(f"https://{user}{spelled}/")) == "deny"


@settings(derandomize=True)
@given(st.text("a*?[]\\!", min_size=1, max_size=6), st.text("a*?[]\\!", min_size=1, max_size=6))
def test_an_escaped_name_matches_only_itself(name, other):
    assert name_pattern(escape(name)).matches(other) == (name == other)


def test_brackets_and_underscores_in_a_name_are_as_typed():
    assert (
        decision([rule("deny", match="Q1_Report [draft]")], "note_read", name_key("q1 report [DRAFT]"))
        == "deny"
    )


@pytest.mark.parametrize("old", ["deny", "ask"])
def test_a_rename_keeps_a_restriction(old):
    rules = [rule(old, match="ledger"), rule("allow", match="scratch pad*")]
    assert decision(rules, "table_add", "scratch pad 2", former_targets=("ledger",)) == old


@pytest.mark.parametrize(("old", "expected"), [("deny", "deny"), ("ask", "allow")])
def test_allowing_the_new_name_ends_only_a_question(old, expected):
    rules = [rule(old, match="ledger"), rule("allow", "table_add", "books")]
    assert decision(rules, "table_add", "books", former_targets=("ledger",)) == expected


@pytest.mark.parametrize(
    ("rules", "facts", "guard"),
    [
        ([rule("allow")], {"origin": Origin.SAME_HOST}, ""),
        ([rule("allow")], {"origin": Origin.OTHER_HOST}, "other-host"),
        ([rule("allow", match="shop.test")], {"origin": Origin.OTHER_HOST}, ""),
        ([rule("allow", match="shop.test")], {"origin": Origin.COMPOSED}, "composed"),
        ([rule("allow", match="*.test", any_address=True)], {"origin": Origin.COMPOSED}, "composed"),
        ([rule("allow", match="shop.test", any_address=True)], {"origin": Origin.COMPOSED}, ""),
        ([rule("allow")], {"tool": "remember", "target": ""}, "remember"),
        ([rule("allow", "remember")], {"tool": "remember", "target": ""}, ""),
        ([], {"tool": "note_write", "overwrites_unnamed": True}, "overwrite"),
    ],
)
def test_guards_hold_only_an_untrusted_run(rules, facts, guard):
    facts = {"member_id": ME.pk, "target": "shop.test"} | facts
    facts["action"] = TOOLS[facts.pop("tool", "web_fetch")]
    untrusted = decide(rules, Facts(untrusted=True, **facts))
    assert (untrusted.guard, untrusted.decision) == (guard, "ask" if guard else "allow")
    assert decide(rules, Facts(**facts)).decision == "allow"


def test_the_prompt_lists_what_is_allowed_when_the_rest_asks():
    rules = [
        rule("allow", "web_fetch", "b.test"),
        rule("allow", "web_fetch", "*.a.test"),
        rule("deny", match="c"),
    ]
    assert exceptions_to_asking(rules, ME.pk, TOOLS["web_fetch"]) == ["*.a.test", "b.test"]
    assert exceptions_to_asking(rules, ME.pk, TOOLS["table_add"]) is None


@pytest.mark.parametrize("match", ["shop.test/one/page", "a.test, b.test", "https://"])
def test_a_target_that_would_mean_something_else_is_refused(match):
    with pytest.raises(Refused):
        checked_match(TOOLS["web_fetch"], match)
