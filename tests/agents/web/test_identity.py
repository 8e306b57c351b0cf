"""A page is known again after small edits, and told from whatever takes its place."""

import json

import pytest

from agents.web.guises import Guise
from agents.web.html_page import HtmlPage
from agents.web.identity import Likeness, identity_of, likeness

URL = "https://shop.test/p/7"
KETTLE = "Birch Pour-Over Kettle"
PASSWORD = "<form><input name=user><input type=password></form>"
PROSE = "<p>" + "It boils water quickly, and pours it slowly. " * 8


def seen(html, url=URL):
    return identity_of(HtmlPage(url, html), URL)


def named(name, more="", **declared):
    data = json.dumps({"@type": "Product", "name": name} | declared)
    script = f'<script type="application/ld+json">{data}</script>' if declared else ""
    return seen(f"<title>{name} | Hob Shop</title>{script}{more}<h1>{name}</h1><p>€20</p>")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (KETTLE, "SALE -20% Birch Pour-Over Kettle, now €16.00"),
        (KETTLE, "Birch Pourover Kettle"),
        (KETTLE, "Kettle, Birch Pour Over"),
        (KETTLE, "Birch Pour-Over Kettle 0.9 l, stainless steel"),
        (KETTLE, "Birch Kettle"),
        ("Men's Colour Block Jacket", "Mens Color Block Jacket"),
        ("Birch steel kettle with a wooden handle", "Birch steel kettle with an oak handle"),
        ("電気ケトル 白樺", "【特価】電気ケトル 白樺"),
    ],
)
def test_a_small_edit_of_the_name_is_no_change(was, now):
    assert likeness(named(was), named(now)) is not Likeness.OTHER


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (KETTLE, "Linen Napkins"),
        (KETTLE, "Kettles"),
        (KETTLE, f"Search results for {KETTLE}"),
        ("Birch Steel Kettle", "Birch Steel Teapot"),
        (KETTLE, "Replacement Lid for Birch Pour-Over Kettle"),
        ("Orbit Phone 15 Black Unlocked 256 GB", "Orbit Phone 15 Black Unlocked 128 GB"),
        ("Orbit Phone 15 Pro", "Orbit Phone 15"),
        ("電気ケトル 白樺", "木製コースター"),
    ],
)
def test_another_product_is_noticed_by_its_name(was, now):
    assert likeness(named(was), named(now)) is Likeness.OTHER


@pytest.mark.parametrize(
    ("name", "ids", "expected"),
    [
        ("Birch Boiler", {"sku": "hs 7"}, Likeness.SAME),
        ("Wasserkocher Birke", {"sku": "hs 7"}, Likeness.DOUBTFUL),
        (KETTLE, {"sku": "9001"}, Likeness.UNSURE),
        (KETTLE, {"gtin14": "04006381333931"}, Likeness.SAME),
        (KETTLE, {"gtin13": "4006381333948"}, Likeness.OTHER),
        (f"{KETTLE} Lid", {"offers": {"sku": "HS-8"}}, Likeness.OTHER),
    ],
)
def test_identifiers_outweigh_the_name(name, ids, expected):
    assert likeness(named(KETTLE, sku="HS-7", gtin13="4006381333931"), named(name, **ids)) is expected


def test_a_suggested_products_identifier_is_not_the_pages():
    box = '<div itemscope itemtype="https://schema.org/Product">{}<meta itemprop=sku content={}></div>'
    assert seen(box.format("<h1>Napkins</h1>" + box.format("Kettle", "K7"), "N1")).ids == ("sku:n1",)


def test_a_reworded_name_at_another_address_is_another_product():
    was, moved = named("Birch steel kettle in matt black"), '<link rel=canonical href="/p/8">'
    assert likeness(was, named("Birch steel kettle in matt white", moved)) is Likeness.OTHER


def test_a_heading_that_names_the_shop_hides_no_change():
    was, now = (seen(f"<title>{name} | Hob Shop</title><h1>Hob Shop</h1>") for name in (KETTLE, "Napkins"))
    assert likeness(was, now) is Likeness.OTHER


@pytest.mark.parametrize(
    ("html", "url", "guise"),
    [
        ("<h1>Hob Shop</h1>", "https://shop.test/en-gb/?from=gone", Guise.HOME),
        ("<h1>Welcome back</h1>", "https://shop.test/account/login?next=/p/7", Guise.SIGN_IN),
        (f"<title>Anmelden – Hob Shop</title>{PASSWORD}{PROSE * 9}", URL, Guise.SIGN_IN),
        (f"<h1>{KETTLE}</h1><p>Log in to see prices.</p>{PASSWORD}{PROSE}", URL, Guise.SIGN_IN),
        (f"<nav>{'<a href=/c>Kitchen</a>' * 400}</nav><h1>{KETTLE}</h1>{PASSWORD}", URL, Guise.SIGN_IN),
        ("<h1>shop.test</h1><p>The domain shop.test may be for sale. $900</p>", URL, Guise.PARKED),
        ("<h1>shop.test</h1><p>Diese Domain steht zum Verkauf</p>", URL, Guise.PARKED),
        ("<h1>We’ll be right back!</h1>", URL, Guise.NOTICE),
        ("<p>Error establishing a database connection</p>", URL, Guise.NOTICE),
        ("<h1>This listing has ended</h1>", URL, Guise.GONE),
        (f"<header>{PASSWORD}</header><h1>{KETTLE}</h1>", URL, None),
        (f"<h1>{KETTLE}</h1><p>Sign in to see member prices.</p>{PROSE}", URL, None),
        (f"<h1>The bridge is closed for maintenance</h1>{PROSE * 3}", URL, None),
        (f"<h1>Oak table for sale</h1><p>Our table is for sale at shop.test</p>{PROSE}", URL, None),
        ("<h1>Kettle</h1>", "https://shop.test/index.php?id=7", None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_stands_in_for_a_page_is_named(html, url, guise):
    assert seen(html, url).guise is guise


def test_only_words_that_can_be_seen_withdraw_a_product():
    notice = "<h1>Kettle</h1><div {}><p>This item has been discontinued.</p></div>"
    assert [seen(notice.format(how)).is_withdrawn for how in ("", "hidden")] == [True, False]
    assert not seen("<h1>Kettle</h1><p>The red colour is no longer available.</p>").is_withdrawn


def test_a_product_that_is_plainly_on_offer_is_neither_withdrawn_nor_behind_a_wall():
    more = f"<p>Discontinued</p><button>Add to cart</button>{PASSWORD}"
    now = named(KETTLE, more, offers={"price": "20", "availability": "InStock"})
    assert (now.guise, now.is_withdrawn) == (None, False)
