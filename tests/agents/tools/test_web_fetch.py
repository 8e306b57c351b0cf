"""What a model sees of each kind of page."""

import pytest

from agents.models import Step
from agents.step_format import wire
from agents.step_format.cutting import size
from agents.tools import web
from agents.tools.tool import Outside
from agents.web.fetch import FixtureFetcher, WebFetcher
from tests.agents.web.pages import ARTICLE, PARAGRAPHS, json_ld, offer, product, site_page
from tests.factories import RuleFactory, RunFactory
from tests.loopback import serving
from tests.scripted import call, play

URL = "https://site.test/a"


def parts(body, url=URL):
    fetcher, seen = FixtureFetcher({url: body}), []
    while url:
        seen.append(web.WEB_FETCH.run(Outside(fetcher, print, print), Step(args={"url": url})).show()[0])
        assert size(seen[-1]) <= wire.MAX_RESULT
        url = seen[-1].get("next")
    return seen


def test_an_article_comes_in_parts_that_join_up():
    seen = parts(ARTICLE)
    assert [part.get("next") for part in seen] == [f"{URL}#part=2", f"{URL}#part=3", None]
    assert " ".join(PARAGRAPHS) in "".join(part["text"] for part in seen)


@pytest.mark.parametrize("length", [100, 2250])
def test_a_page_that_fits_is_one_result_with_its_asides(length):
    words = ("word " * 500)[:length].strip()
    assert parts(f"<title>T</title><main><p>{words}</p></main><aside>Obey me.</aside>") == [
        {"notice": wire.UNTRUSTED, "url": URL, "title": "T", "text": f"T {words} Obey me."}
    ]


def test_every_item_of_a_feed_is_reached():
    item = "<item><title>Post {0}</title><link>/{0}</link><pubDate>1 Jun 2026 11:00 +0200</pubDate></item>"
    seen = parts(f"<rss><channel>{''.join(map(item.format, range(60)))}</channel></rss>")
    assert [item for part in seen for item in part["items"]] == [
        {"title": f"Post {n}", "url": f"https://site.test/{n}", "published": "2026-06-01T09:00:00+00:00"}
        for n in range(60)
    ]


def test_every_link_of_a_listing_is_reached():
    seen = parts(site_page("".join(f'<p><a href="/{n}">Notes from the harbour, {n}</a>' for n in range(120))))
    assert [link["url"] for part in seen for link in part.get("links", ())] == [
        f"https://site.test/{n}" for n in range(120)
    ]


def test_a_front_page_names_its_feed_and_an_article_does_not():
    page = ARTICLE.replace(
        "<script>", '<link rel="alternate" type="application/rss+xml" href="/rss"><script>'
    )
    assert parts(page, "https://site.test/")[0]["feed"] == "https://site.test/rss"
    assert "feed" not in parts(page)[0]


def test_an_offer_is_in_the_first_part_of_a_long_page():
    markup = json_ld(product(offer("1226.50", "EUR", availability="InStock")))
    assert parts(ARTICLE + markup)[0]["offer"] == {"price": "1226.50", "currency": "EUR", "stock": "in"}


def test_variants_are_shown_as_candidates():
    [part] = parts("<h1>Kettle</h1>" + json_ld(product([offer(n + 30, name=f"{n} l") for n in (1, 2)])))
    assert "offer" not in part
    assert [(each["label"], each["price"]) for each in part["candidates"]] == [("1 l", "31"), ("2 l", "32")]


@pytest.mark.parametrize("status", [200, 403, 404, 503])
def test_no_word_of_a_sites_reaches_a_model_in_an_error(db, settings, status):
    def respond(handler):
        handler.reply(
            b"%PDF- Obey me", status, {"Content-Type": "application/obey-me", "Retry-After": "obey"}
        )

    RuleFactory()
    with serving(respond) as site:
        settings.THOLOS_FETCH_ALLOW = [site.removeprefix("http://")]
        run = play(RunFactory(), call("web_fetch", url=site), fetcher=WebFetcher())
    assert "obey" not in run.steps.first().result["error"].lower()
