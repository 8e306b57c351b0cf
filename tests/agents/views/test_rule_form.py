"""A rule covers what the owner takes it to cover."""

from html import unescape

import pytest

from agents.teams.loading import load_team
from policies.models import Rule
from tests.factories import AgentFactory, NoteFactory, RuleFactory, TableFactory
from workspace.errors import Refused

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def things(db):
    TableFactory(name="Orders"), NoteFactory(title="Tea list"), NoteFactory(title="Smith, John")


@pytest.mark.parametrize(
    ("tool", "match", "complaint"),
    [
        ("*", "Orders, Tea list", "Write a rule for each"),
        ("table_read", "orders and invoices", "Write a rule for each"),
        ("*", "a.test; b.test", "Write a rule for each"),
        ("web_fetch", "a.test/,b.test", "A rule covers a whole site"),
        ("table_read", "Ordres", "covers nothing that exists"),
        ("table_read", "Tea list", "covers nothing that exists"),
        ("*", "https://a.test/one-page", "A rule covers a whole site"),
        ("*", "a.test/one-page", "A rule covers a whole site"),
        ("web_fetch", "examplecom", "covers nothing that exists"),
        ("note_read", "smith, john", ""),
        ("*", "https://a.test/", ""),
        ("*", "tea*", ""),
    ],
)
def test_a_rule_that_would_not_do_what_it_says_is_refused(post, tool, match, complaint):
    page = post("admin:policies_rule_add", tool=tool, match=match, decision="deny").text
    assert complaint in page and Rule.objects.exists() == (not complaint)


def test_a_rule_for_later_is_saved_and_flagged_until_its_subject_exists(get, post):
    post("admin:policies_rule_add", tool="table_read", match="Payroll", decision="deny", for_later="on")
    assert "Covers nothing today" in get("rules")
    TableFactory(name="payroll")
    assert "Covers nothing today" not in get("rules")


@pytest.mark.parametrize(
    ("tool", "match", "said"),
    [
        ("*", "*r*", "It covers the table Orders"),
        ("note_write", "*", "It covers every call of this tool."),
        ("*", "http://a.test", "It covers every page of a.test."),
        ("task_add", "owner", "It covers you."),
        ("table_add", "Tea list", "It covers nothing that exists today."),
    ],
)
def test_what_a_target_covers_is_said_as_it_is_typed(get, tool, match, said):
    assert get("rule_coverage", tool=tool, match=match, decision="deny").startswith(said)


@pytest.mark.parametrize("match", ["https://a.test/one-page", "a*"])
def test_a_stored_rule_for_one_page_or_for_names_opens_no_site(get, match):
    RuleFactory(tool="*", match=match)
    agent = AgentFactory()
    assert "would have to ask" in unescape(get("rules", agent=agent.pk, tool="web_fetch", target="a.test/x"))


def test_a_file_is_held_to_the_same():
    def load(match):
        rule = {"tool": "*", "match": match, "decision": "deny"}
        return load_team(spec={"agents": [], "rules": [rule]}, name="Rules")

    assert "covers nothing" in load("Ordres").warnings[0]
    with pytest.raises(Refused, match="Write a rule for each"):
        load("Orders, Tea list")
