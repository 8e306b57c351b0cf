"""Real shop pages and feeds, and the command that scores prices."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from agents.web.reading import read
from agents.web.saved_pages import saved_document
from bench.measures.prices import Hiding, read_prices, score
from tests.agents.web.pages import json_ld, offer, product
from tests.process import ROOT

SHARED = ROOT.parent / "shared"


@pytest.mark.shared
@pytest.mark.parametrize(
    ("hiding", "f1", "precision"),
    [(None, 0.98, 0.98), (Hiding.MARKUP, 0.96, 0.98), (Hiding.CLASSES, 0.93, 0.98)],
)
def test_real_prices_are_read_as_well_as_the_docs_say(hiding, f1, precision):
    result = score(read_prices(SHARED / "product-pages", hiding))
    assert result.f1 >= f1
    assert result.precision >= precision


@pytest.mark.shared
def test_real_feeds_are_read_right():
    labels = json.loads((SHARED / "feeds/expected.json").read_text())
    found = {}
    for name in labels:
        items = read(saved_document(SHARED / "feeds" / name)).items
        found[name] = {"items": len(items), "first_title": items[0].title, "first_url": items[0].url}
        assert all(item.published.utcoffset() == timedelta(0) for item in items if item.published)
        assert not any("\ufffd" in item.title or "Ã©" in item.title for item in items)
    assert found == labels
    assert found


def test_a_wrong_price_costs_precision_and_recall_and_a_miss_only_recall(tmp_path, capsys):
    pages = {"right": (5, ["5.00"]), "wrong": (6, ["5"]), "missed": (None, ["5"]), "none": (None, [])}
    for name, (price, _) in pages.items():
        (tmp_path / name).write_text("<h1>Kettle</h1>" + json_ld(product(offer(price))))
    (tmp_path / "expected.json").write_text(json.dumps({name: {"price": pages[name][1]} for name in pages}))
    with pytest.raises(CommandError, match=r"F1 is 0\.400"):
        call_command("measure", "prices", tmp_path, "--json", "--min-f1", "0.5")
    result = json.loads(capsys.readouterr().out)
    assert (result["precision"], result["recall"]) == (1 / 2, 1 / 3)
    assert [miss["page"] for miss in result["misses"]] == ["wrong", "missed"]
    assert score(read_prices(tmp_path, Hiding.MARKUP)).recall == 0
