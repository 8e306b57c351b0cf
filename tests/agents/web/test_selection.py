"""A part of a page is read by its selector, and a figure that is pointed at gets one that lasts."""

import json
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command

from agents.web.document import Document
from agents.web.pointing import selector_for_number
from agents.web.reading import read
from agents.web.selection import NotSelected, offer_of, select

SHOP = """<html lang=en-CA><h1>Kettle</h1><meta itemprop=price content="1.299">
<p class=price><del>$79.00</del> $44.00</p><p id=split><i>€</i><b>1.268</b><sup>50</sup></p>
<p id=both>Members $40, others $45</p><p id=left data-count=7>0 tickets left</p><p id=cold>-3,5 °C</p>
<p id=build>v2.4.1</p><p id=day>2026-06-05</p><p class=version>2.10</p>
<script type="application/ld+json">{"offers": {"lowPrice": "38.50"}}</script>"""
API = json.dumps({"items": [{"id": "a", "cost": 1.299}, {"id": "b", "cost": "1.299,00 €"}], "open": True})


def page_of(source):
    return read(Document("https://shop.test/p", source.encode(), "text/html"))


@pytest.mark.parametrize(
    ("source", "what", "number", "currency"),
    [
        (SHOP, ".price", "44.00", "CAD"),
        (SHOP, " `p.price del` ", "79.00", "CAD"),
        (SHOP, "#split", "1268.50", "EUR"),
        (SHOP, "p:contains(“Members”)::amount(2)", "45", "CAD"),
        (SHOP, "#left::text", "0", None),
        (SHOP, "#left::attr(data-count)", "7", None),
        (SHOP, "p:is(#none, .price):not(.version):has(> del)", "44.00", "CAD"),
        (SHOP, "#cold", "-3.5", None),
        (SHOP, "[itemprop=price]", "1.299", None),
        (SHOP, "$..lowPrice", "38.50", None),
        (API, "$.items[0].cost", "1.299", None),
        (API, "$.items[?@.id == 'b'].cost", "1299", "EUR"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_selected_number_is_read(source, what, number, currency):
    page = page_of(source)
    offer = offer_of(page, select(page, what))
    assert (offer.price, offer.currency) == (Decimal(number), currency)


@pytest.mark.parametrize(
    ("what", "text"), [("#build", "v2.4.1"), ("#day", "2026-06-05"), (".version", "2.10")]
)
def test_a_version_or_a_date_stays_text(what, text):
    selection = select(page_of(SHOP), what)
    assert (selection.text, selection.figure, selection.doubt) == (text, None, "")


def test_two_amounts_are_not_guessed_between():
    selection = select(page_of(SHOP), "#both")
    assert (selection.figure, "holds 2 amounts" in selection.doubt) == (None, True)


@pytest.mark.parametrize(
    ("source", "what", "reason"),
    [
        (SHOP, ".gone", "matches nothing"),
        (SHOP, "#both::amount(3)", "fewer amounts"),
        (SHOP, "//p[@id]", "is not a CSS selector"),
        (SHOP, "svg|a", "is not a CSS selector"),
        (SHOP, "p" * 501, "at most 500"),
        (API, ".price", "Use a JSONPath"),
        (API, "$.items[", "is not a JSONPath"),
        (API, "$[?search(@.id, '(a*)*b')]", "is not a JSONPath"),
    ],
    ids=lambda value: value[:20],
)
def test_a_selector_that_cannot_work_says_why(source, what, reason):
    with pytest.raises(NotSelected, match=reason):
        select(page_of(source), what)


@pytest.mark.parametrize(
    ("today", "later"),
    [
        ("<p class='css-1x9k2 club'>€{}</p>", "<p>€3</p><p class='css-7b3z club'>€{}</p>"),
        (
            "<div id=buy><b class=sum>€{}</b></div><div><b class=sum>€3</b></div>",
            "<div><b class=sum>€3</b></div><div id=buy><b class=sum>€{}</b></div>",
        ),
        ("<p>Members pay €{}</p>", "<p>Shipping €3</p><p>Members pay €{}</p>"),
        ("<dl><dt>Small<dd>€3<dt>Large<dd>€{}</dl>", "<dl><dt>Large<dd>€{}<dt>Small<dd>€3</dl>"),
        ("<p class=sizes>€3 or €{}</p>", "<p class=sizes>€4 or €{}</p>"),
        ("<p class=x><i>€</i><b>{}</b><sup>00</sup></p>", "<p class=x><i>€</i><b>{}</b><sup>00</sup></p>"),
        ("<div><p>€3</p><p>€{}</p></div>", "<div><p>€4</p><p>€{}</p></div>"),
    ],
)
def test_the_selector_for_an_amount_finds_it_again_on_another_day(today, later):
    what = selector_for_number(page_of("<h1>Kettle</h1><p>€90</p>" + today.format(65)), Decimal(65))
    assert select(page_of("<h1>Kettle</h1><p>€91</p>" + later.format(59)), what).figure.number == 59


def test_a_number_in_json_gets_its_path_and_a_struck_one_gets_none():
    assert selector_for_number(page_of('{"a b": [{"cost": 65}]}'), Decimal(65)) == '$["a b"][0].cost'
    assert selector_for_number(page_of(SHOP), Decimal(79)) is None


def test_read_page_reads_only_the_selected_part(tmp_path, capsys):
    (file := tmp_path / "shop.html").write_text(SHOP)
    call_command("read_page", str(file), "--select", "#split", "--json")
    record = json.loads(capsys.readouterr().out)
    assert (record["offer"]["price"], "Kettle" in record["text"]) == ("1268.50", False)
    with pytest.raises(CommandError, match="matches nothing"):
        call_command("read_page", str(file), "--select", ".gone")


def test_a_selector_that_would_take_minutes_is_stopped(monkeypatch):
    monkeypatch.setattr("agents.web.selection.SECONDS", 0.05)
    with pytest.raises(NotSelected, match="takes too long"):
        select(page_of("<h1>Lockers</h1>" + "<p>Let</p>" * 5000), "p ~ p")
