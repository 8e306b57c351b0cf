"""Search by meaning, with a stand-in for the model that knows one synonym."""

import numpy as np
import pytest

from agents.llm import embeddings
from agents.meaning import encoders
from agents.meaning.jobs import ModelFiles
from policies.models import Access
from tests.factories import AgentFactory, NoteFactory, RunFactory, TableFactory
from tests.scripted import call, play, results

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def encoded(monkeypatch, tmp_path):
    def encode(texts, **files):
        asked.extend(texts)
        return [np.array([1, 0] if "dog" in text or "puppy" in text else [0, 1]) for text in texts]

    asked = []
    monkeypatch.setattr(encoders, "encode", encode)
    monkeypatch.setattr(
        embeddings, "at_hand", lambda suited: ModelFiles("m", tmp_path, tmp_path, tmp_path / "c")
    )
    rows = [{"name": "A dog", "secret": "Tea"}, {"name": "Rex", "secret": "A hidden dog"}]
    TableFactory(name="pets", columns=["name", "secret"], rows=rows)
    NoteFactory(title="Diary", body="The dog barked.")
    return asked


def test_the_page_asks_only_when_words_fail_and_no_text_is_encoded_twice(admin_client, encoded):
    asks = ["/search/meaning/" in admin_client.get("/search/", {"q": q}).text for q in ("dog", "puppy")]
    pages = [admin_client.get("/search/meaning/", {"q": "puppy"}).text for _ in range(2)]
    assert (asks, pages[1].count("<li>"), len(encoded)) == ([False, True], 3, len(set(encoded)))


def test_the_tool_finds_nothing_outside_its_scope():
    agent = AgentFactory()
    Access.objects.create(member=agent.member, kind="table", name="pets", columns=["name"])
    [hit] = results(play(RunFactory(agent=agent), call("search", query="puppy")))[0]["results"]
    assert (hit["title"], hit["snippet"]) == ("pets (similar in meaning only)", "name: A dog")
