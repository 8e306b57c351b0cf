"""Research desk's brief: stories under interests, and summaries that keep to their articles."""

import pytest

from policies.models import Approval
from tests.agents.routines.world import add, model, run, starter, write
from tests.scripted import call
from workspace import clock
from workspace.models import Note

TITLE = "Weekly brief 2026-06-05"
LONG = "Marex paid 40 million for the yard in Kiel. " * 6


@pytest.fixture(autouse=True)
def friday(web):
    starter("research-desk")
    write("Focus", "- Shipyards\n- Bees")
    clock.pin(clock.parse("2026-06-05T16:00Z", None))


def lead(title, **values):
    row = {"url": f"https://news.test/{len(title)}", "source": "News", "status": "new"} | values
    return add("leads", title=title, **row)


def brief():
    before = set(Note.live.all())
    run("Analyst"), run("Writer")
    return "".join(note.body for note in set(Note.live.all()) - before)


def says(text):
    return call("note_write", title=TITLE, text=text, mode="replace")


def test_each_story_is_one_entry_under_its_interest_and_the_rest_stays_out():
    lead("Marex buys Kiel shipyard", summary="A deal.")
    lead("Old Kiel shipyard is sold to Marex group", source="Port Times", summary="It closed yesterday.")
    lead("Bees")
    lead("Chess champion resigns")
    lead("Shipyard gossip", wanted="no")
    assert brief() == (
        "## Bees\n\n1. [Bees](https://news.test/4) (News)\n\n"
        "## Shipyards\n\n2. [Marex buys Kiel shipyard](https://news.test/24) (News)\n   A deal.\n"
        "   - [Old Kiel shipyard is sold to Marex group](https://news.test/40) (Port Times)"
    )


def test_a_thin_week_has_no_brief():
    lead("Chess champion resigns")
    assert brief() == ""


def test_a_story_comes_again_only_with_news():
    lead("Marex buys Kiel shipyard")
    brief()
    lead("Kiel shipyard sold to Marex")
    assert brief() == ""
    lead("Marex buys shipyard in Kiel")
    lead("Court blocks Marex Kiel shipyard")
    assert brief().partition("\n\n")[2] == (
        "1. Update: [Court blocks Marex Kiel shipyard](https://news.test/32) (News)\n\n"
        "Left out: 1 row with no news on what you were told before."
    )


@pytest.mark.parametrize(
    ("summary", "shown"),
    [("Marex paid 40 million.", True), ("Marex paid 50 million.", False), ("Thyssen sold the yard.", False)],
)
def test_the_model_adds_no_name_or_number(summary, shown):
    lead("A shipyard is sold", summary=LONG)
    with model(says(summary), says("The yard is sold. Berlin is pleased.")):
        text = brief()
    assert (summary in text, "for the yard in Kiel" in text) == (shown, not shown)
    assert text.startswith("The yard is sold.\n\n## Shipyards")


def test_the_model_sums_up_only_the_best_and_reads_a_thin_ones_page_unasked(web):
    for number in range(12):
        lead(f"Item{number}", summary=LONG, fit=50 + number, story=f"s{number}", wanted="")
    lead("Bees", url=web.put("/bees", f"<p>The whole story. {LONG}</p>"))
    lead("Shipyards", url=web.put("/empty", "<p>Too little to sum up.</p>"))
    with model() as judge:
        text = brief()
    assert (len(judge.requests), text.count("The model's words."), Approval.objects.count()) == (8, 8, 0)
    assert sum("The whole story" in str(request) for request in judge.requests) == 1
