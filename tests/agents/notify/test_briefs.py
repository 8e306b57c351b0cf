"""A brief arrives whole in Telegram, with buttons that teach the ranking."""

import pytest

from tests.agents.notify.fakes import STRANGER, buttons
from tests.agents.routines.world import add, column, run, starter, write


@pytest.fixture
def desk(bot):
    starter("research-desk")
    write("Focus", "- Bees\n- Maps")


def test_a_button_judges_its_entry_but_only_for_the_owner(desk, telegram, turn):
    add("leads", title="Maps of old towns", status="new"), add("leads", title="Bees", status="new")
    run("Analyst"), run("Writer")
    turn()
    message = telegram.find("Weekly brief")
    assert "Maps:\n\n2. Maps of old towns" in message["text"]
    telegram.press(buttons(message)["👍 1"], sender=STRANGER)
    telegram.press(buttons(message)["👎 2"])
    telegram.press(buttons(message)["👎 2"].replace("2", "3", 1))
    turn()
    assert column("leads", "wanted") == ["no", ""]


def test_a_long_brief_is_not_cut(desk, telegram, turn):
    for n in range(25):
        add("leads", title=f"T{n}", url=f"https://news.test/{'x' * 900}/{n}.", status="scored", score=5)
    run("Writer")
    turn()
    text = "".join(telegram.texts())
    assert (len(telegram.messages) > 5, text.count("https://news.test/"), "[Cut." in text) == (
        True,
        25,
        False,
    )
