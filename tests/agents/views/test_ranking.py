import pytest

from tests.agents.routines.world import add, column, run, starter, write
from workspace.models import Change, Note
from workspace.notes import find_note

pytestmark = pytest.mark.django_db


@pytest.fixture
def leads():
    starter("research-desk")
    write("Focus", "Bees")
    return [add("leads", title=title, status="new") for title in ("Bees <b>swarm</b>", "Chess club opens")]


def test_unsaved_interests_show_what_would_come_first_and_change_nothing(leads, get, post):
    focus, changes = find_note("Focus").pk, Change.objects.count()
    saved, draft = get("note_ranking", focus), post("note_ranking", focus, body="Chess. No golf.").text
    assert saved.index("Bees &lt;b&gt;swarm") < saved.index("Chess club")
    assert draft.index("Chess club") < draft.index("swarm") and "not of interest: Golf" in draft
    assert Change.objects.count() == changes


def test_a_lead_shows_why_and_is_judged_from_its_page_or_the_brief(leads, get, post):
    run("Analyst"), run("Writer")
    assert "nearest to “Bees”" in get("row_ranking", leads[0].pk)
    in_brief = get("note_ranking", Note.live.get(title__startswith="Weekly").pk)
    assert (in_brief.count("More like this"), "Chess" in in_brief) == (1, False)
    assert 'aria-pressed="true"' in post("row_judge", leads[0].pk, wanted="false").text
    assert column("leads", "wanted") == ["no", ""]
    assert post("row_judge", 999, wanted="true").status_code == 400
