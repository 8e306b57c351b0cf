"""Teaching Research desk, in a real browser."""

from playwright.sync_api import expect

from tests.agents.routines.world import add, column, run, starter, write
from tests.browser import checks
from workspace.models import Note
from workspace.notes import find_note


def test_a_briefs_entry_is_judged_in_place_and_focus_shows_its_effect_while_typing(page):
    starter("research-desk")
    write("Focus", "Bees")
    add("leads", title="Bees swarm", url="https://news.test/ä_(b)?c=1&d", status="new")
    add("leads", title="Chess club opens"), add("leads", title="Golf is back")
    run("Analyst"), run("Writer")
    page.goto(f"/notes/{Note.live.get(title__startswith='Weekly').pk}/")
    less = page.locator(".prose li").get_by_role("button", name="Less like this")
    less.click()
    expect(less).to_have_attribute("aria-pressed", "true")
    assert (column("leads", "wanted")[0], checks.axe_violations(page)) == ("no", [])
    assert not checks.scrolls_sideways(page)
    less.click()
    expect(less).to_have_attribute("aria-pressed", "false")

    page.goto(f"/notes/{find_note('Focus').pk}/edit/")
    for wish, first in (("Chess", "Chess club opens"), ("Golf", "Golf is back")):
        page.get_by_label("Text", exact=True).fill(wish)
        expect(page.locator(".ranking .title").first).to_have_text(first)
    assert (find_note("Focus").body, checks.axe_violations(page)) == ("Bees", [])
