import json
from datetime import UTC, datetime

import pytest

from agents.web import feeds
from agents.web.errors import FetchError
from agents.web.page import Kind
from tests.agents.web.pages import page_of

NINE = datetime(2026, 6, 1, 9, tzinfo=UTC)


def rss(items, opening=""):
    return f'{opening}<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def json_feed(*items):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "News", "items": items})


FORMATS = {
    "RSS": rss(
        "<item><title>Tea &amp; cake</title><link>/one</link><pubDate>Mon, 01 Jun 2026 11:00:00 +0200"
        "</pubDate><description><![CDATA[<p>Hot <b>tea</b></p>]]></description></item>"
    ),
    "RDF": '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
    'xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>'
    "<title>News</title></channel><item><title>Tea &amp; cake</title><link>https://site.test/one</link>"
    "<dc:date>2026-06-01T04:00:00-05:00</dc:date><description>Hot tea</description></item></rdf:RDF>",
    "Atom": '<?xml version="1.0"?><!-- <html> --><feed xmlns="http://www.w3.org/2005/Atom">'
    '<title>News</title><entry><title type="html">Tea &amp;amp; &lt;i&gt;cake&lt;/i&gt;</title><link '
    'rel="replies" href="/talk"/><link href="one"/><updated>2026-06-01T09:00:00Z</updated><content>Hot '
    "tea</content></entry></feed>",
    "JSON Feed": json_feed(
        {
            "id": 1,
            "title": "Tea & cake",
            "url": "/one",
            "date_published": "2026-06-01T18:00:00+09:00",
            "content_html": "<p>Hot tea",
        }
    ),
    "not well-formed": rss(
        "<item><title>Tea & cake</title><guid>https://site.test/one</guid><pubDate>1 Jun 2026 05:00 EDT"
        "</pubDate><description>Hot&nbsp;tea</description></item>",
        "\n\n<?xml version='1.0'?>",
    ),
}


@pytest.mark.parametrize("content_type", ["", "text/html", "text/plain", "application/octet-stream"])
@pytest.mark.parametrize("source", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_same_item_whatever_the_content_type(source, content_type):
    page = page_of(source, content_type=content_type)
    assert (page.kind, page.title) == (Kind.FEED, "News")
    assert [(item.title, item.url, item.published, item.summary) for item in page.items] == [
        ("Tea & cake", "https://site.test/one", NINE, "Hot tea")
    ]
    assert "https://site.test/one" in page.addresses


@pytest.mark.parametrize(
    ("title", "encoding", "declared", "served_as"),
    [
        ("Цитата дня", "cp1251", "windows-1251", "utf-8"),
        ("Цитата дня", "cp1251", "windows-1251", "iso-8859-1"),
        ("Цитата дня", "koi8-r", "", "koi8-r"),
        ("Größe für 5 €", "utf-8", "iso-8859-1", "iso-8859-1"),
        ("Größe für 5 €", "cp1252", "ISO-8859-1", ""),
        ("Größe für 5 €", "utf-16", "utf-16", ""),
        ("Größe für 5 €", "utf-8-sig", "", ""),
        ("今日のニュース", "shift_jis", "Shift_JIS", ""),
        ("今日のニュース", "iso-2022-jp", "ISO-2022-JP", ""),
        ("今日新闻", "gb2312", "gb2312", ""),
        ("Größe", "utf-8", "no-such-encoding", "zlib"),
    ],
)
def test_any_encoding_is_read(title, encoding, declared, served_as):
    opening = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    body = rss(f"<item><title>{title}</title></item>", opening).encode(encoding)
    assert page_of(body, content_type=f"text/xml; charset={served_as}").items[0].title == title


@pytest.mark.parametrize(
    "text",
    [
        "Mon, 01 Jun 2026 05:00:00 PM +0800",
        "Mon, 01 Jun 2026 12:00:00 AM -0900",
        "June 1, 2026 5:00am EDT",
        "2026/06/01 09:00:00",
        "Mon, 06/01/2026 - 09:00",
        "01.06.2026 11:00 MESZ",
        "Mon, 01 Jun 2026 16:00:00 GMT+7",
        "Mon, 01 Jun 2026 14:30:00 UTC+05:30",
        "Mon, 01 Jun 2026 11:00:00 CEST",
        "Mon, 01 Jun 26 11:00:00 +0200 (CEST)",
        "Montag, 1. Juni 2026 um 09:00 Uhr",
        "lun., 01 juin 2026 11:00:00 +0200",
        "lundi 1er juin 2026 à 09h00",
        "lun, 01 giu 2026 09:00:00 GMT",
        "Пн, 01 июн 2026 12:00:00 +0300",
        "2026-06-01 09:00:00.123 UTC",
        "Mon Jun  1 09:00:00 2026",
    ],
)
def test_dates_as_feeds_write_them(text):
    assert page_of(rss(f"<item><pubDate>{text}</pubDate></item>")).items[0].published == NINE


@pytest.mark.parametrize("sign", ["<language>en-GB</language>", "<item><pubDate>31/05/2026</pubDate></item>"])
def test_the_language_or_another_date_shows_that_the_day_comes_first(sign):
    page = page_of(rss(f"{sign}<item><pubDate>01/06/2026 09:00 GMT</pubDate></item>"))
    assert page.items[-1].published == NINE


@pytest.mark.parametrize("title", ["R&D at AT&T &amp; co", "<![CDATA[R&D at AT&T & co]]>"])
def test_a_bare_ampersand_stays_as_it_is(title):
    [item] = page_of(rss(f"<item><title>{title}</title><link>/a?b=1&copy=2</link></item>")).items
    assert (item.title, item.url) == ("R&D at AT&T & co", "https://site.test/a?b=1&copy=2")


@pytest.mark.parametrize("outer", ["/blog/", "https://site.test/blog/"])
def test_each_xml_base_builds_on_the_one_around_it(outer):
    entries = '<entry xml:base="2026/"><link xml:base="06/" href="a"/></entry><entry><link href="b"/></entry>'
    page = page_of(f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="{outer}">{entries}</feed>')
    assert [item.url for item in page.items] == [
        "https://site.test/blog/2026/06/a",
        "https://site.test/blog/b",
    ]


def test_odd_items_lose_no_others():
    items = page_of(
        rss(
            "<item><description>Only words</description><guid>123</guid><pubDate>some day</pubDate></item>"
            "<item><title>Script</title><link>javascript:go()</link><pubDate>0000-00-00</pubDate></item>"
            '<item><title>Episode</title><enclosure url="/1.mp3"/></item>'
            f"<item><title>Deep</title><description><![CDATA[{'<div>' * 600}]]></description></item>"
        )
    ).items
    assert [(item.title, item.url, item.published) for item in items] == [
        ("Only words", "", None),
        ("Script", "", None),
        ("Episode", "https://site.test/1.mp3", None),
        ("Deep", "", None),
    ]
    odd = json_feed(
        None, {"title": ["x"], "url": 5.5, "date_published": "0001-01-01T00:00+09:00"}, {"title": "B"}
    )
    assert [item.title for item in page_of(odd).items] == ["", "B"]


def test_an_empty_feed_is_a_feed_and_a_broken_one_says_so():
    assert page_of(rss("")).kind is Kind.FEED
    with pytest.raises(FetchError, match="damaged"):
        page_of("<rss><channel><title>Ne")


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    doctype = (
        f'<!DOCTYPE rss [<!ENTITY e0 "ha">{laughs}<!ENTITY f SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    )
    [item] = page_of(rss("<item><title>&e10; &f;</title></item>", doctype)).items
    assert item.title == "&e10; &f;"


def test_a_long_feed_gives_its_first_items(monkeypatch):
    monkeypatch.setattr(feeds, "MAX_ITEMS", 3)
    page = page_of(rss("".join(f"<item><title>{n}</title></item>" for n in range(9))))
    assert [item.title for item in page.items] == ["0", "1", "2"]


def test_a_feed_that_would_take_minutes_is_given_up(monkeypatch):
    monkeypatch.setattr(feeds, "MAX_SECONDS", 0.05)
    with pytest.raises(FetchError, match="too long to read"):
        page_of(rss(f"<item>{''.join(f'<category>{n}</category>' for n in range(100_000))}</item>"))
