"""A listing's entries and its next page are found with no model, however the page writes them."""

import gzip
import json
from io import BytesIO
from itertools import chain
from pathlib import Path

import pytest

from agents.teams.plans.columns import proposed
from agents.web.address import absolute
from agents.web.document import Document
from agents.web.errors import FetchError
from agents.web.listings.finding import listing_of, next_page_of
from agents.web.readers import pdf
from agents.web.reading import read

URL = "https://flats.test/search?city=ulm"
MENU = "<div class=top>" + "".join(f"<a href=/m{n}>Menu {n}</a>" for n in range(12)) + "</div>"


def page(body, url=URL):
    return read(Document(url, body.encode(), "text/html"))


def card(n, facts="<li><b>{n}0</b> m<sup>2</sup></li><li>{n} rooms</li>"):
    return (
        f"<div class='card card-{n}'><a href=/agent/7>Agent Miller</a><h3><a href='/flat/{n}'>Flat "
        f"{n}</a></h3>"
        f"<ul>{facts.format(n=n)}</ul><p class=district>Area {n}</p><p>Floor: {n}</p>"
        f"<p>12 €/m²</p><div class=price><del>2.000 €</del> 1.{n}00 €</div></div>"
    )


def test_cards_in_rows_with_a_missing_fact():
    cards = [card(2), card(3, "<li>{n} rooms</li>"), card(4, "<li>4 rooms · 40 m²</li>"), card(5)]
    listing = listing_of(
        page(f"{MENU}<div class=row>{cards[0]}{cards[1]}</div><div class=row>{cards[2]}{cards[3]}</div>")
    )
    assert listing.repeating() == ["m²", "room", ".district", "floor"]
    assert [
        [one.get(key) for key in ("title", "url", "price", "m²", "room", "floor")]
        for one in listing.entries[:3]
    ] == [
        ["Flat 2", "https://flats.test/flat/2", "1200 EUR", "20 m²", "2 rooms", "2"],
        ["Flat 3", "https://flats.test/flat/3", "1300 EUR", "", "3 rooms", "3"],
        ["Flat 4", "https://flats.test/flat/4", "1400 EUR", "40 m²", "4 rooms", "4"],
    ]
    assert [
        one.title for one in listing_of(page(f"<div class=row>{card(9)}</div>"), listing.layout).entries
    ] == ["Flat 9"]


def test_cards_in_one_link_whose_classes_say_only_how_they_look():
    flats = [("Mitte", "Loft"), ("Neukölln, near the canal", "Quiet studio"), ("Pankow, Berlin", "Attic")]
    cards = "".join(
        f"<a href=/e/{n} class='group "
        f"block'>{'<div><span class=text-xs>Just added today</span></div>' * (n == 2)}"
        f"<div><p class='text-sm text-gray-500'>{place}</p><p class='font-semibold text-lg'>{title}</p>"
        f"<p>9{n}0 €</p><p class='italic text-sm'>Agent {n}</p></div></a>"
        for n, (place, title) in enumerate(flats)
    )
    listing = listing_of(page(f"<h1>Flats</h1><div class=grid>{cards}</div>"))
    columns = proposed(listing, "")
    assert list(columns) == ["title", "url", "price", "details", "details 2"]
    assert [(one.get(columns["details"]), one.title) for one in listing.entries] == flats


def test_entries_in_sections_are_not_taken_for_their_sections():
    teams = {
        "Engineering": ["Python Developer", "Staff SRE", "Tester"],
        "Design": ["Designer"],
        "Sales": ["Lead", "Rep"],
    }
    sections = "".join(
        f"<section><h2>{team}</h2><ul>"
        + "".join(
            f"<li><a href='/jobs/{job[:3]}'><span>{job}</span><span>Remote</span><span>£50,000</span></a>"
            for job in jobs
        )
        + "</ul></section>"
        for team, jobs in teams.items()
    )
    entries = listing_of(page(sections)).entries
    assert [one.title for one in entries] == [*chain(*teams.values())]
    assert entries[0].text == "Python Developer Remote £50,000"


@pytest.mark.parametrize(
    ("shown", "price"),
    [
        ("£50k – £70k", "50000 GBP"),
        ("£50-70K", "50000 GBP"),
        ("55k-65k €", "55000 EUR"),
        ("£1.25m", "1250000 GBP"),
        ("1,2 Mio. €", "1200000 EUR"),
        ("4K screen, £300", "300 GBP"),
        ("£30 monthly", "30 GBP"),
    ],
)
def test_thousands_and_millions_in_short(shown, price):
    cards = "".join(f"<li><h3><a href=/{n}>The entry {n}</a></h3><p>{shown}" for n in range(3))
    assert listing_of(page(f"<ul>{cards}</ul>")).entries[0].get("price") == price


def test_an_entry_with_no_price_stays_in_a_list_with_no_links():
    prices = ["£10", "Free", "£12", "£9"]
    events = "".join(f"<article><h2>Concert {n}</h2><p>{one}</p></article>" for n, one in enumerate(prices))
    assert [one.get("price") for one in listing_of(page(events)).entries] == ["10 GBP", "", "12 GBP", "9 GBP"]


def bikes(card):
    return page("".join(card(n).format(f"<h3><a href=/b/{n}>The bike {n}</a></h3>") for n in range(6)))


@pytest.mark.parametrize("marked", ["is-new item", "border-amber item", "spotlight"])
def test_an_entry_that_a_class_marks_out_is_still_one(marked):
    def listed(new):
        usual = "" if marked == "spotlight" else "item"
        return bikes(lambda n: f"<div class='{marked if n in new else usual}'>{{}}<p>£30{n}</p></div>")

    titles = [f"The bike {n}" for n in range(6)]
    assert [one.title for one in listing_of(listed({0, 2})).entries] == titles
    assert [one.title for one in listing_of(listed({3}), listing_of(listed({})).layout).entries] == titles


@pytest.mark.parametrize(
    ("lines", "price"),
    [
        (["From £20/month", "£3,000"], "3000 GBP"),
        (["£950 per month", "£2,850"], "950 GBP"),
        (["-£50", "£300"], "300 GBP"),
        (["Reduced by £25", "£300"], "300 GBP"),
        (["£500 deposit", "£300"], "300 GBP"),
        (["Price on request", "Delivery from £9"], ""),
        (["Price (EUR): 1.050"], "1050 EUR"),
    ],
)
def test_the_price_among_other_amounts(lines, price):
    listing = listing_of(bikes(lambda n: f"<article>{{}}<p>{'<p>'.join(lines)}</article>"))
    assert listing.entries[0].get("price") == price


def test_neither_a_button_nor_the_seller_names_an_entry():
    card = (
        "<div class=ad><a href=/seller/{0}>Cycle shop {0}</a><p class=font-bold>Bike {0}<p>£300<p><a "
        "href=/ad/{0}>See it</a></div>"
    )
    first, *_ = listing_of(bikes(card.format)).entries
    assert (first.title, first.url) == ("Bike 0", "https://flats.test/ad/0")


def test_json_with_lists_in_an_entry():
    mug = {"title": "Mug", "tags": ["blue", "tall"], "variants": [{"title": "Small", "price": "4.50"}]}
    (one,) = listing_of(page(json.dumps([mug]))).entries
    assert (one.title, one.get("price"), one.get("tags")) == ("Mug", "4.50", "blue, tall")


def test_json_that_wraps_its_fields():
    rent = {"amount": 950, "currency": "EUR"}
    flat = {"id": 7, "attributes": {"headline": "Loft", "rent": rent}, "links": {"self": "/e/7"}}
    (one,) = listing_of(page(json.dumps({"data": [flat]}))).entries
    assert (one.title, one.url, one.get("price")) == ("Loft", "https://flats.test/e/7", "950 EUR")


def test_a_table_is_read_by_its_headings():
    rows = "".join(f"<tr><td>Plot {n}</td><td>{n} ha</td><td>£{n},500</td></tr>" for n in (1, 2, 3))
    first, *_ = listing_of(
        page(f"<table><tr><th>Name</th><th>Size</th><th>Price</th></tr>{rows}</table>")
    ).entries
    assert (first.title, first.url, first.get("price"), first.others) == (
        "Plot 1",
        None,
        "1500 GBP",
        {"size": "1 ha"},
    )


def test_markup_and_json():
    jobs = [
        {
            "@type": "ListItem",
            "item": {
                "@type": "JobPosting",
                "title": f"Cook {n}",
                "url": f"/j/{n}",
                "hiringOrganization": {"name": f"Inn {n}"},
            },
        }
        for n in (1, 2)
    ]
    data = json.dumps({"@type": "ItemList", "itemListElement": jobs})
    marked = f"<h1>Jobs</h1><p>Two jobs are open.<script type=application/ld+json>{data}</script>"
    assert [(one.title, one.url, one.get("company")) for one in listing_of(page(marked)).entries][1] == (
        "Cook 2",
        "https://flats.test/j/2",
        "Inn 2",
    )
    items = [
        {
            "name": f"Mug {n}",
            "link": f"/m/{n}",
            "price": {"amount": 4.5, "currency": "EUR"},
            "colour": f"c{n}",
        }
        for n in (1, 2)
    ]
    served = page(
        json.dumps({"facets": [{"name": "a"}], "data": {"items": items}, "links": {"next": "?page=2"}})
    )
    mug = listing_of(served).entries[0]
    assert (mug.title, mug.get("price"), mug.get("colour")) == ("Mug 1", "4.50 EUR", "c1")
    assert next_page_of(served) == "https://flats.test/search?page=2"


def test_an_article_and_its_menu_are_no_listing():
    assert (
        listing_of(
            page(
                f"{MENU}<h1>News</h1>"
                + "".join(f"<p>Paragraph {n} of a story that goes on.</p>" for n in range(9))
            )
        ).entries
        == ()
    )


@pytest.mark.parametrize(
    ("body", "following"),
    [
        ("<a href='?city=ulm&after=x7'>Weiter ›</a>", "search?city=ulm&after=x7"),
        (
            "<p><b>1</b> <a href=/s/page/2>2</a> <a href=/s/page/3>3</a><a href=/s/page/9>»</a>",
            "s/page/2",
        ),
        (
            "<ul><li class=active><a href=#>1</a><li><a href='?city=ulm&p=2'>2</a><li><a "
            "href='?city=ulm&p=7'>Last »</a></ul>",
            "search?city=ulm&p=2",
        ),
        ("<a rel=next href='?city=ulm&page=2'><svg></svg></a>", "search?city=ulm&page=2"),
        ("<link rel=next href=/another-story><a href=/another-story>Next article: more</a>", None),
        ("<a href='https://ads.test/?page=2'>Next</a><a href='#slide' class=next>Next</a>", None),
        ("<p><a href='?city=ulm&p=1'>1</a> <a href='?city=ulm&p=2'>2</a> <b>3</b>", None),
    ],
)
def test_the_next_page(body, following):
    assert next_page_of(page(f"<h1>Flats</h1><p>Some flats.</p>{body}")) == (
        following and f"https://flats.test/{following}"
    )


def a_pdf(*texts):
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def names(**pairs):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in pairs.items()}
        )

    writer = PdfWriter()
    for text in texts:
        sheet, content = writer.add_blank_page(200, 200), ContentStream(None, None)
        sheet[NameObject("/Resources")] = names(
            Font=names(F=names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
        )
        content.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
        sheet.replace_contents(content)
    writer.write(out := BytesIO())
    return Document(URL, out.getvalue())


def test_a_pdf_is_text_and_a_scan_says_so(monkeypatch):
    assert read(a_pdf("Opening hours", "")).text == "Opening hours\n[Page 2 has no text.]"
    with pytest.raises(FetchError, match="probably a scan"):
        read(a_pdf("", "2"))
    monkeypatch.setattr(pdf, "MAX_PAGES", 1)
    with pytest.raises(FetchError, match="over 1 pages"):
        read(a_pdf("Opening hours", "Prices"))


@pytest.mark.shared
def test_the_next_pages_of_real_listings():
    folder, right, wrong, wanted = Path(__file__).parents[4] / "shared" / "listing-pages", 0, 0, 0
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        try:
            found = next_page_of(
                read(Document(expected["url"], gzip.decompress((folder / name).read_bytes())))
            )
        except FetchError:
            found = None
        is_right = found in {absolute("", url).partition("#")[0] for url in expected["next"]}
        right, wrong, wanted = (
            right + is_right,
            wrong + (bool(found) and not is_right),
            wanted + bool(expected["next"]),
        )
    print(f"precision {right / (right + wrong):.3f}, F1 {2 * right / (right + wrong + wanted):.3f}")
    assert right / (right + wrong) >= 0.95 and 2 * right / (right + wrong + wanted) >= 0.9
