import gzip
import json

import pytest
from django.core.management import CommandError, call_command

from tests.agents.web.pages import ARTICLE, json_ld, offer, product, site_page

pytestmark = pytest.mark.django_db
KETTLE = "<title>Kettle</title><p>Boils.</p>" + json_ld(product(offer("39.90", availability="PreOrder")))
FEED = (
    "<rss><channel><item><title>One</title><link>/1</link><pubDate>1 Jun 2026 11:00 +0200</pubDate></item>"
    "</channel></rss>"
)


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_each_address_or_file_gives_one_json_line(site, tmp_path, capsys):
    url, saved = site(lambda handler: handler.reply(KETTLE)), tmp_path / "kettle.html.gz"
    saved.write_bytes(gzip.compress(KETTLE.encode()))
    call_command("read_page", url, str(saved), "--json")
    read = {
        "title": "Kettle",
        "text": "Boils.",
        "links": [],
        "items": [],
        "entries": [],
        "next_page": None,
        "offer": {"price": "39.90", "currency": "USD", "stock": "preorder"},
    }
    assert lines(capsys) == [{"url": f"{url}/", **read}, {"url": saved.as_uri(), **read}]


def test_a_sites_address_leads_to_its_feed(site, capsys):
    link = '<link rel="alternate" type="application/rss+xml" href="/rss">'
    pages = {"/": site_page("Welcome", link), "/rss": FEED, "/story": ARTICLE + link}
    url = site(lambda handler: handler.reply(pages[handler.path]))
    call_command("read_page", url, f"{url}/story", "--json")
    assert [line["items"] for line in lines(capsys)] == [
        [{"title": "One", "url": f"{url}/1", "published": "2026-06-01T09:00:00+00:00"}],
        [],
    ]


def test_a_failure_is_named_and_spares_the_other_sources(site, tmp_path, capsys):
    sources = [site(lambda handler: handler.reply(status=403)), str(tmp_path / "gone.html"), str(tmp_path)]
    sources += [site(lambda handler: handler.reply(KETTLE), listed=listed) for listed in (False, True)]
    with pytest.raises(CommandError, match="Blocked by the site"):
        call_command("read_page", *sources, "--json")
    failures = [line.get("failure") for line in lines(capsys)]
    assert failures == ["blocked by the site", "not found", "unreadable", "refused address", None]


def test_plain_output_gives_the_price_and_no_escape_codes(tmp_path, capsys):
    (tmp_path / "kettle.html").write_text(KETTLE)
    (tmp_path / "notes.txt").write_text("Hello \x1b[2Jthere")
    call_command("read_page", str(tmp_path / "kettle.html"), str(tmp_path / "notes.txt"))
    out = capsys.readouterr().out
    assert "Price: 39.90 USD (pre-order)" in out
    assert "No price on the page.\n\nHello [2Jthere" in out


def test_a_saved_file_is_read_as_if_from_an_address(tmp_path, capsys):
    (saved := tmp_path / "kettle.html").write_text('<h1>Kettle</h1><p class="price">$39.90</p>')
    call_command("read_page", str(saved), "--as", "shop.example.ca/kettle", "--json")
    [page] = lines(capsys)
    assert (page["url"], page["offer"]["currency"]) == ("https://shop.example.ca/kettle", "CAD")
    with pytest.raises(CommandError, match="for a saved file"):
        call_command("read_page", "https://shop.test/", "--as", "https://other.test/")
