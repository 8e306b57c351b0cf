"""Choosing and downloading an embedding model."""

import sys

import pytest

from agents.llm import embeddings
from agents.llm.errors import ModelError
from agents.llm.gguf import gguf_from
from tests.agents.routines.world import add, column, run, starter

GERMAN = "Die Regierung einigt sich auf den Haushalt"


@pytest.fixture(autouse=True)
def on(settings):
    settings.THOLOS_EMBEDDINGS = "auto"


@pytest.mark.parametrize(
    ("wish", "foreign_texts", "chosen"),
    [("Bees", 1, "english"), ("Bees", 5, "multilingual"), (GERMAN, 0, "multilingual")],
)
def test_the_language_of_the_note_or_of_many_rows_decides(wish, foreign_texts, chosen):
    assert embeddings.suited_to(wish, [GERMAN] * foreign_texts + ["The news"] * 20).name == chosen


def test_a_download_that_fails_is_shown_and_the_leads_are_ranked_by_words(db, hub, admin_client):
    hub.status = 503
    starter("research-desk")
    add("leads", title="Privacy", status="new")
    said = (
        "Ranked by words alone, since the ranking model isn't downloaded. The hub is unavailable (HTTP 503)."
    )
    assert (run("Analyst").summary.endswith(said), column("leads", "score")) == (True, [5])
    assert "The ranking model is not downloaded" in admin_client.get("/models/offer/").text

    hub.status, hub.content, hub.files = 200, b"No GGUF", ["onnx/model_quantized.onnx", "tokenizer.json"]
    embeddings.ENGLISH.fetch(wait=20)
    assert embeddings.at_hand(embeddings.MULTILINGUAL).weights.read_bytes() == hub.content
    assert "ranking model" not in admin_client.get("/models/offer/").text


def test_such_a_file_is_no_language_model():
    with pytest.raises(ModelError):
        gguf_from("owner/name/tokenizer.json")


def test_without_onnx_runtime_nothing_is_downloaded_and_the_run_says_that_words_ranked(db, hub, monkeypatch):
    hub.content, hub.files = b"No GGUF", ["onnx/model_quantized.onnx", "tokenizer.json"]
    starter("research-desk")
    add("leads", title="Privacy", status="new")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        assert "Ranked by words alone, since the ranking model needs ONNX Runtime" in run("Analyst").summary
        assert (column("leads", "score"), embeddings.ENGLISH.download().state) == ([5], "absent")

    embeddings.ENGLISH.fetch(wait=20)
    assert embeddings.at_hand(embeddings.ENGLISH)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert embeddings.at_hand(embeddings.ENGLISH) is None
