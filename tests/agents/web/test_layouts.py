"""Whole pages, laid out in the ways that shops and listings are. Each sells the kettle at 39."""

import pytest

from tests.agents.web.pages import ABOUT, NAME, cards, json_ld, offer, page_of, product

H1 = f"<h1>{NAME}</h1>"
PRICE = '<span class="price">$39.00</span>'
BUY = "<button>Add to cart</button>"
LOGO = '<h1><a href="/">Hearth</a></h1>'
SPECIALS = '<div class="box"><b>Specials</b><a href="/m"><img><br>Tin Mug</a><br><s>$14.00</s> $12.00</div>'

LAYOUTS = {
    "columns that both link a picture": f"""{H1}<div class="row">
        <div class="col"><a href="/zoom/1"><img></a></div>
        <div class="col"><a href="/brand"><img></a>{PRICE}{BUY}</div></div>""",
    "nested tables": f"""<table><tr><td>{ABOUT * 5}{SPECIALS}</td><td><table><tr>
        <td class="pageHeading">{NAME}</td><td class="pageHeading">$39.00</td></tr></table>{ABOUT}</td>""",
    "a logo as the only h1": f'{LOGO}{ABOUT * 9}<div class="name">{NAME}</div>{PRICE}',
    "a sidebar of specials first": f'<div id="left">{SPECIALS}</div><div>{H1}{PRICE}{BUY}</div>',
    "a sidebar of specials last": f'<div>{H1}<b>$39.00</b></div><div id="right">{SPECIALS}</div>',
    "the price above the name": f"<div>{PRICE}{H1}</div>{ABOUT}",
    "a buy box in an aside": f"<main>{H1}{ABOUT * 2}</main><aside>{PRICE}{BUY}</aside>",
    "a buy box in a footer": f"<article>{H1}{ABOUT}<footer>{PRICE}{BUY}</footer></article>",
    "a buy box named cart": f'{H1}<div class="cart">{PRICE}{BUY}</div>',
    "a buy box beside the reviews": f'{H1}<div class="price-and-reviews">{PRICE} 4.5 stars</div>{BUY}',
    "a category's class": f'{H1}<div class="summary product_cat-accessories">{PRICE}{BUY}</div>',
    "a heading about reviews": f"<div>{H1}<h4>Recommended by 96% of buyers</h4>{PRICE}{BUY}</div>",
    "a wrapper named for delivery": f'{H1}<div class="price-and-delivery">{PRICE}</div>{BUY}',
    "a price that links to its terms": f'{H1}<a href="/prices">{PRICE}</a>{BUY}',
    "a cart total in the header": f'<div class="cart"><b class="amount">$12.00</b></div>{H1}{PRICE}',
    "a banner above the name": f"<div>Get <b>$10</b> when you sign up</div>{H1}<b>$39.00</b>",
    "a classified": f"{H1}<div>{ABOUT}</div><dl><dt>Condition<dd>Used<dt>Price<dd>$39<dt>Postage<dd>$5</dl>",
    "a table of facts": f"{H1}<table><tr><th>Weight<td>1.20 kg<tr><th>Price<td>39.00 EUR</table>",
    "a label with the currency": f"{H1}<table><tr><th>Price (EUR):<td>39.00</table>{BUY}",
    "a price as the next heading": f"{H1}<h2>€ 39</h2>{ABOUT}",
    "twice, for phones and desktops": f'{H1}<div class="md:hidden">{PRICE}</div>'
    f'<div class="hidden md:block">{PRICE}</div>',
    "a bundle below": f'{H1}{PRICE}{BUY}<div>Buy both: <span class="price">$51.00</span>{BUY}</div>',
    "colours with prices": f"{H1}{PRICE}<div>{cards('$39.00', '$41.00')}</div>{BUY}",
    "the name in another language": f"<h1>Wasserkessel</h1>{PRICE}"
    + json_ld(product(offer("39.00"), "Kettle", url="https://site.test/en/kettle")),
    "a shop's own markup beside the product's": H1
    + json_ld([{"@type": "Store", "name": "Hearth", "priceRange": "$5-$90"}, product(offer("39.00"))]),
    "markup under a shorter name, among others": H1
    + json_ld([product(offer("39.00"), "Trail"), product(offer("12.00"), "Tin Mug")]),
    "other sellers in the markup": f'{H1}{PRICE}{BUY}<p>Other shops: <span class="price">$44.00</span></p>'
    + json_ld(product([offer("39.00"), offer("44.00")])),
    "a list price among the offers": f"{H1}<s>$59.00</s>{PRICE}"
    + json_ld(product([offer("59.00"), offer("39.00")])),
    "each currency in the markup": H1 + PRICE + json_ld(product([offer("36.00", "EUR"), offer("39.00")])),
    "a sale that only the page shows": f"{H1}<s>$59.00</s>{PRICE}{BUY}"
    + json_ld(product([offer("59.00", sku="a"), offer("59.00", sku="b")])),
    "variants listed under the chosen one": f"{H1}{PRICE}<select name=size><option selected>S - $39.00"
    f"<option>L - $59.00</select>{BUY}" + json_ld(product([offer("39.00"), offer("59.00")])),
}


@pytest.mark.parametrize("body", LAYOUTS.values(), ids=LAYOUTS)
def test_the_price_is_found_in_any_layout(body):
    page = page_of(f"<title>{NAME} | Hearth</title><body>{body}")
    assert (page.offer and page.offer.price, page.candidates) == (39, ())
