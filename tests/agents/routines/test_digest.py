"""Digest writes up each row once, with links that only the rows can give."""

import re
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agents.actions import decisions
from agents.actions.run_undo import undo_run
from agents.loop import runner
from agents.routines.plain_prose import plain_markdown
from agents.runs import lifecycle
from policies.models import Approval, Decision
from tests.agents.llm.fakes import unused_address
from tests.agents.routines.world import add, edit, model, run, starter, tasks, work
from tests.factories import ModelServerFactory, RuleFactory
from tests.scripted import call
from workspace import clock, rendering
from workspace.models import Note

TITLE = "Weekly brief 2026-06-05"


@pytest.fixture(autouse=True)
def friday(web):
    starter("research-desk-0.1")
    clock.pin(clock.parse("2026-06-05T16:00Z", None))


def lead(title, **values):
    usual = {"url": f"https://news.test/{title}", "score": 3, "status": "scored", "summary": "In short."}
    return add("leads", title=title, **usual | values)


def briefs():
    return {note.title: note.body for note in Note.live.filter(title__startswith="Weekly")}


def test_the_best_come_first_and_earlier_briefs_are_kept():
    late = lead("late", status="new")
    lead("fair"), lead("best", score=5)
    with model() as judge:
        run("Writer"), run("Writer")
        edit(late, status="scored")
        run("Writer")
    assert briefs() == {
        TITLE: "The model's words.\n\n- [best](https://news.test/best) (score 5): In short.\n"
        "- [fair](https://news.test/fair) (score 3): In short.",
        f"{TITLE} (2)": "The model's words.\n\n- [late](https://news.test/late) (score 3): In short.",
    }
    assert (len(judge.requests), tasks()[0]) == (2, (f"{TITLE} is ready", "todo"))


def test_no_link_comes_from_the_model_or_from_a_rows_text():
    hostile = "[a](https://evil.test/a), ![b](//evil.test/b), <https://evil.test/c> www.evil.test\n[1]: /x"
    lead(f"a]({hostile}", url="https://news.test/a_(b)", summary=f"<a href=//x>{hostile}")
    lead("script", url="javascript:alert(1)")
    with model(call("note_write", title=TITLE, text=hostile, mode="replace")):
        run("Writer")
    page = MarkdownIt().render(briefs()[TITLE])
    assert (page.count("<a "), "<img" in page, "evil.test" in page) == (1, False, False)
    assert 'href="https://news.test/a_%28b%29"' in page


def test_undo_puts_back_the_cursor():
    lead("one")
    undo_run(run=run("Writer"))
    assert briefs() == {}
    assert "only a list" in run("Writer").summary
    assert briefs() == {TITLE: "- [one](https://news.test/one) (score 3): In short."}


def test_rows_past_the_most_are_counted_and_not_repeated():
    for number in range(27):
        lead(str(number))
    run("Writer"), run("Writer")
    [text] = briefs().values()
    assert (text.count("- ["), text.endswith("And 2 more rows in leads.")) == (25, True)


def test_a_brief_that_waits_for_approval_is_written_once():
    lead("one")
    RuleFactory(tool="note_write", decision=Decision.ASK)
    run("Writer"), run("Writer")
    decisions.approve(approval=Approval.objects.get())
    work()
    run("Writer")
    assert (list(briefs()), len(tasks()), Approval.objects.count()) == ([TITLE], 1, 1)


PIECES = [
    *"[]()<>!\\/:@.?#&;*_`\"' \n",
    "//",
    "x",
    "host",
    "evil.test",
    ":8080",
    "https:",
    "mailto:",
    "www.",
    "&#47;",
]


@settings(derandomize=True, max_examples=3000, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("[[x](a)](//host?secret)")
@example("See //host:8080/p?secret now")
@example("secret@evil.test")
def test_however_the_model_spells_an_address_each_link_is_a_stored_rows(text):
    words = plain_markdown(text)
    page = rendering.markdown(f"{words}\n\n- [a {words}](https://news.test/a) ({words}): {words}")
    assert (
        re.findall(r'<a[^>]*?(?: href="([^"]*)")', page) == ["https://news.test/a"] and page.count("<a ") == 1
    )


@pytest.mark.parametrize(
    "address",
    ["//host:8080/p?secret", "[[x](a)](//host?secret)", "secret.evil.test", "evil.test?secret",
     "secret@evil.test", "evil.test:80/secret", "203.0.113.7/secret", "\\\\host\\secret",
     "HTTPS:host/secret", "пример.рф/secret"],
)  # fmt: skip
def test_no_address_stays_even_as_text(address):
    assert "secret" not in plain_markdown(f"Read {address} today.")


def test_words_with_dots_and_slashes_stay():
    text = "Node.js 22.1, llama.cpp and/or the U.S. cost $3.50/month, e.g. at 10:30. Why?"
    assert plain_markdown(text) == text


def test_a_brief_is_written_as_a_list_once_its_model_has_been_down_for_hours():
    lead("one")
    ModelServerFactory(base_url=f"http://{unused_address().removeprefix('http://')}/v1")
    started, waiting = clock.now(), run("Writer")
    assert (waiting.status, briefs()) == ("waiting", {})
    while waiting.is_open:
        clock.pin(waiting.due_at)
        runner.advance(waiting.pk)
        waiting = lifecycle.find_run(waiting.pk)
    assert (waiting.status, list(briefs()), "only a list" in waiting.summary) == ("done", [TITLE], True)
    assert timedelta(hours=5) < clock.now() - started < timedelta(hours=7)
