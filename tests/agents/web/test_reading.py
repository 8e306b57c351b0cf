import subprocess
import sys

import pytest

from agents.web.errors import Failure, FetchError
from agents.web.page import Kind, Link
from tests.agents.web.pages import ARTICLE, PARAGRAPHS, json_ld, offer, page_of, product, site_page


def test_an_article_is_its_main_text():
    page = page_of(ARTICLE)
    assert (page.kind, page.title, page.links, page.offer) == (Kind.ARTICLE, "The tide tables", (), None)
    assert all(paragraph in page.text for paragraph in PARAGRAPHS)
    assert not any(words in page.text for words in ("kitchen", "cookies", "Most read", "Imprint", "track()"))


def test_a_short_page_is_returned_whole():
    page = page_of(site_page("<h1>Ferry</h1><p>It sails at <b>nine</b>.</p><table><td>Mon<td>9:00</table>"))
    assert "Ferry\nIt sails at nine.\nMon 9:00" in page.text
    assert all(words in page.text for words in ("kitchen", "cookies", "Most read", "Imprint"))
    assert "track()" not in page.text


@pytest.mark.parametrize(
    "entry",
    [
        '<li><a href="posts/{n}">Notes from the harbour, part {n}</a></li>',
        '<article><a href="posts/{n}"><img></a>'
        '<h2><a href="posts/{n}">Notes from the harbour, part {n}</a></h2>'
        f'<a href="/by/ann">Ann</a><p>{PARAGRAPHS[0][:200]}</p><a href="posts/{{n}}">Read more</a></article>',
        '<a href="posts/{n}"><h3>Notes from the harbour, part {n}</h3><p>Five minutes to read</p></a>',
    ],
)
def test_a_page_of_links_gives_titles_and_absolute_addresses(entry):
    page = page_of(site_page("".join(entry.format(n=n) for n in range(12)), '<base href="/blog/">'))
    assert page.kind is Kind.LINKS
    assert page.links == tuple(
        Link(f"Notes from the harbour, part {n}", f"https://site.test/blog/posts/{n}") for n in range(12)
    )


def test_a_page_knows_every_address_that_it_held():
    page = page_of(
        '<nav><a href="/b#top">B</a></nav><p>See https://c.test/x. <a href="mailto:a@a.test">Write'
    )
    assert page.addresses == {"https://site.test/b", "https://c.test/x"}


def test_a_site_advertises_its_feeds_with_the_main_one_first():
    head = (
        '<link rel="alternate" type="application/rss+xml" href="/comments/feed/">'
        '<link rel="alternate" type="application/json" href="/wp-json/">'
        '<link rel="alternate" type="application/atom+xml" href="atom.xml">'
    )
    assert page_of(site_page('<a href="/rss">RSS</a>', head)).feeds == (
        "https://site.test/atom.xml",
        "https://site.test/comments/feed/",
        "https://site.test/rss",
    )


@pytest.mark.parametrize(
    ("body", "content_type", "kind", "text"),
    [
        ("a < b\n\n  use <p> here", "text/plain", Kind.TEXT, "a < b\n\n  use <p> here"),
        ('{"name": "Gr\\u00f6ße", "n": [1, 2]}', "text/html", Kind.JSON, '{"name":"Größe","n":[1,2]}'),
        ("[1] A footnote", "", Kind.TEXT, "[1] A footnote"),
        ("<p>Hello</p>", "application/octet-stream", Kind.ARTICLE, "Hello"),
        ("<p>One</p></body></html><p>68<sup>50</sup>", "text/html", Kind.ARTICLE, "One\n68⁵⁰"),
        ('<meta charset="gbk"><p>价格'.encode("gbk"), "text/html", Kind.ARTICLE, "价格"),
        ("", "text/html", Kind.TEXT, ""),
    ],
)
def test_the_bytes_decide_what_a_document_is(body, content_type, kind, text):
    page = page_of(body, content_type=content_type)
    assert (page.kind, page.text) == (kind, text)


SHELL = (
    '<title>Hearth</title><noscript>Enable JavaScript</noscript><div id="root"></div><script src="a.js">'
    "</script>"
)
OBSTACLES = {
    "challenge": ("<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", Failure.BLOCKED),
    "captcha": ("<title>Robot Check</title><p>Enter the characters you see below", Failure.BLOCKED),
    "denial": ("<title>Access Denied</title><p>You don't have permission to access this.", Failure.BLOCKED),
    "shell": (SHELL, Failure.NEEDS_JAVASCRIPT),
    "plea": ("<p>This site requires JavaScript.</p><script>go()</script>", Failure.NEEDS_JAVASCRIPT),
    "soft 404": (site_page("<h1>Page not found</h1><p>Try the search.</p>"), Failure.NOT_FOUND),
    "PDF": (b"%PDF-1.7 text", Failure.UNREADABLE),
    "binary": (bytes(range(8)) * 99, Failure.UNREADABLE),
    "deep HTML": ("<div>" * 100_000, Failure.TOO_LARGE),
    "deep JSON": ("[" * 1_000_000, Failure.TOO_LARGE),
    "many tags": ("<p>" * 300_001, Failure.TOO_LARGE),
    "many attributes": ("<p " + " ".join(f"a{n}" for n in range(200_000)) + ">", Failure.TOO_LARGE),
}


@pytest.mark.parametrize(("body", "kind"), OBSTACLES.values(), ids=OBSTACLES)
def test_obstacles_are_told_apart(body, kind):
    with pytest.raises(FetchError) as caught:
        page_of(body)
    assert caught.value.kind is kind


def test_a_page_about_an_obstacle_is_not_one():
    for title in ("Access denied", "404 not found", "Are you a robot?"):
        assert PARAGRAPHS[0] in page_of(ARTICLE.replace("The tide tables", title)).text


def test_a_shell_that_declares_its_product_still_has_a_price():
    assert page_of(json_ld(product(offer("39.00"))) + SHELL).offer.price == 39


@pytest.mark.parametrize(
    "tail",
    [
        "<div>" * 400 + "x",
        "<p>" + "1 " * 500_000,
        f'<script type="application/ld+json">{"[" * 100_000}</script>',
    ],
    ids=["unclosed tags", "digits", "deep JSON-LD"],
)
def test_an_awkward_page_within_the_limits_is_read(tail):
    assert page_of(f'<h1>Kettle</h1><p class="price">$39.00</p>{tail}').offer.price == 39


def test_the_heavy_readers_load_only_when_a_page_needs_them():
    heavy = {"trafilatura", "feedparser", "bs4", "price_parser"}
    script = f"import sys, agents.web.reading; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
