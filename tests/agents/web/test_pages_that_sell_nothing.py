import pytest

from tests.agents.web.pages import ABOUT, json_ld, page_of, shop, site_page

LISTING = "".join(
    f'<li><a href="/p{n}">Tin mug no. {n}</a> <span class="price">${n + 11}.00</span></li>' for n in range(6)
)
NEWS = json_ld({"@context": "https://schema.org", "@type": "NewsArticle", "headline": "Fares rise"})
PAGES = {
    "a news article": site_page(f'<h1>Fares rise</h1><p class="price">$4.50</p>{ABOUT * 4}', head=NEWS),
    "a list of products": site_page(f"<h1>Mugs</h1><ul>{LISTING}</ul>"),
    "an amount in a sentence": site_page(f"<h1>The fair</h1><p>We raised $1,200 in all.</p>{ABOUT}"),
}


@pytest.mark.parametrize("html", PAGES.values(), ids=PAGES)
def test_an_amount_is_no_price_where_nothing_is_sold(html):
    page = page_of(html)
    assert (page.offer, page.candidates) == (None, ())


def test_a_small_ad_needs_no_button():
    assert page_of(site_page(f"<h1>Oak table</h1><p>Asking price: £50</p>{ABOUT}")).offer.price == 50


def test_a_stated_reduction_tells_which_amount_is_paid():
    page = shop("<p>1490 Ft <b>1190 Ft</b> -20%</p><button>Kosárba</button>", lang="hu")
    assert page.offer.price == 1190
