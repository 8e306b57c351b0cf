"""The embedding models themselves, which are downloaded, on outside data."""

import json
from pathlib import Path
from statistics import mean

import pytest

from tests.agents.routines.world import add, column, rows, run, starter, write
from tests.process import tholos

pytestmark = [pytest.mark.shared, pytest.mark.django_db]

TOPICS = Path(__file__).parents[4] / "shared" / "topics"
# Model-written and model-labelled: in each language, a headline on the climate and three on other things.
HEADLINES = {
    "Die Gletscher in den Alpen schmelzen schneller als erwartet": True,
    "Der FC Bayern gewinnt das Pokalfinale im Elfmeterschießen": False,
    "Die Zentralbank senkt den Leitzins zum dritten Mal": False,
    "Ein neuer Roman über das Leben in der Großstadt": False,
    "Les émissions de gaz à effet de serre atteignent un record": True,
    "Le festival de Cannes dévoile la liste des films": False,
    "La police arrête le voleur du musée": False,
    "Une recette facile pour la tarte aux pommes": False,
    "Учёные предупреждают о глобальном потеплении": True,
    "Сборная выиграла чемпионат по хоккею": False,
    "Вышел новый смартфон с большим экраном": False,
    "Певица объявила о мировом турне": False,
}


@pytest.fixture(autouse=True)
def on(settings, own_process):
    settings.THOLOS_EMBEDDINGS = "auto"


def test_the_reading_lists_are_ranked_and_the_stories_found(used_home):
    # In a process of its own, since a child starts with its parent's peak of memory.
    measured = tholos(
        "measure",
        "ranking",
        TOPICS,
        "--json",
        home=used_home,
        env={"THOLOS_EMBEDDINGS": "auto"},
        timeout=900,
    )
    assert measured.returncode == 0, measured.stderr
    found = json.loads(measured.stdout)
    assert mean(topic["from_focus"] for topic in found["topics"]) >= 0.72
    assert mean(topic["with_judgements"] for topic in found["topics"]) >= 0.82
    assert mean(topic["unwanted_over_bar"] for topic in found["topics"]) <= 0.08
    assert (found["story_precision"] >= 0.95, found["story_recall"] >= 0.8) == (True, True)
    assert (found["crowd"], found["megabytes"] < 400) == (1000, True)


def test_other_languages_are_ranked_by_an_interest_in_any():
    starter("research-desk")
    for title in HEADLINES:
        add("leads", title=title, status="new")
    for focus in ("Interessen:\n- Klimawandel", "Climate change"):
        write("Focus", focus)
        assert "since" not in run("Analyst").summary
        best = sorted(rows("leads"), key=lambda row: -row["fit"])[:3]
        assert [(HEADLINES[row["title"]], row["score"] >= 3) for row in best] == [(True, True)] * 3
    assert sum(score >= 3 for score in column("leads", "score")) <= 4


def test_search_finds_by_meaning_what_words_do_not(admin_client):
    starter("research-desk")
    add("leads", title="Vets warn that chocolate poisons dogs"), add("leads", title="The bank cuts rates")
    run("Analyst")
    page = admin_client.get("/search/meaning/", {"q": "sick puppy"}).text
    assert ("chocolate" in page, "rates" in page) == (True, False)
