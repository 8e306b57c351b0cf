"""Prices on pages without markup for them."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.web.offers.money import find_money, plain
from tests.agents.web.pages import ABOUT, NAME, cards, page_of, shop

BUY = "<button>Add to cart</button>"


def price_of(page):
    return page.offer and page.offer.price


SPELLINGS = """
    $1,299.00 = 1299 USD | 1.226 € = 1226 EUR | 1.226,50 € = 1226.50 EUR | 1\u00a0226,50\u00a0€ = 1226.50 EUR
    1\u202f226,5 € = 1226.5 EUR | €1,226 = 1226 EUR | € 49,- = 49 EUR | 49,– € = 49 EUR | 68€50 = 68.50 EUR
    CHF 1’226.50 = 1226.50 CHF | Fr. 89.– = 89 CHF | £0.99 = 0.99 GBP | $.99 = 0.99 USD | 99p = 0.99 GBP
    ₹1,23,456.00 = 123456 INR | Rs. 2,499/- = 2499 INR | R$ 1.299,90 = 1299.90 BRL | US $12.50 = 12.50 USD
    $24.00 CAD = 24 CAD | 24,99 $ CA = 24.99 CAD | AU$ 35 = 35 AUD | EUR 12,99 = 12.99 EUR
    12.99 USD = 12.99 USD | ￥１２，８００ = 12800 JPY | 12,800円（税込） = 12800 JPY | 39,000원 = 39000 KRW
    Rp1.250.000 = 1250000 IDR | 1.250.000₫ = 1250000 VND | 250.000đ = 250000 VND | 12 990 Ft = 12990 HUF
    1 299 Kč = 1299 CZK | 1 299,- Kč = 1299 CZK | 129,99 zł = 129.99 PLN | 4 990 ₽ = 4990 RUB
    4990 руб. = 4990 RUB | 4 990 р = 4990 RUB | 1.299,90 TL = 1299.90 TRY | R 1 299.00 = 1299 ZAR
    R299 = 299 ZAR | KWD 12.500 = 12.5 KWD | ١٢٩٫٥٠ ر.س = 129.50 SAR | ₪ 349.90 = 349.90 ILS
    S/ 89.90 = 89.90 PEN | ฿1,290 = 1290 THB | 1 299:- = 1299 SEK | RM 59.90 = 59.90 MYR
    19,99 €* = 19.99 EUR | 1.2万円 = 12000 JPY | 1万2800円 = 12800 JPY | DZD 4,500 = 4500 DZD
    12'50 € = 12.50 EUR
"""


@pytest.mark.parametrize(
    "case", [case.strip() for line in SPELLINGS.strip().split("\n") for case in line.split("|")]
)
def test_every_local_spelling_is_read(case):
    written, expected = case.split(" = ")
    amount, currency = expected.split()
    found = shop(f'<p class="price">{written}</p>').offer
    assert found and (found.price, found.currency) == (Decimal(amount), currency)


@settings(derandomize=True, max_examples=150)
@given(
    st.integers(1, 10**10),
    st.sampled_from([",.", ".,", " ,", "\u00a0,", "\u202f.", "'."]),
    st.sampled_from(["€{}", "{} €", "{}€", "CHF {}", "{} kr", "$ {}"]),
)
def test_grouping_and_sign_never_change_an_amount(cents, separators, form):
    amount = Decimal(cents) / 100
    written = form.format(f"{amount:,.2f}".translate(str.maketrans(",.", separators)))
    assert [money.amount for money in find_money(plain(written))] == [amount]


@pytest.mark.parametrize(
    "box",
    [
        '<p class="price">68<sup>50</sup> €</p>',
        '<p class="price">€68<sup>50</sup></p>',
        '<p class="price">68<sup>€50</sup></p>',
        '<p class="price">68<sup>,50 €</sup></p>',
        '<p class="price">68,<sup>50</sup><span>€</span></p>',
        '<p class="price">68⁵⁰ €</p>',
        '<p class="price">68, 50 €</p>',
        '<p class="price"><sup>€</sup>68<sup>.50</sup></p>',
        '<div class="price"><div>68</div><div><div>€</div><div>50</div></div></div>',
        '<div class="price"><span class="euros">68€</span><span class="cents">50</span></div>',
        '<div class="price"><i>€</i><b>6</b><b>8</b><b>.</b><b>5</b><b>0</b></div>',
        '<div class="x1"><span class="x2">€68</span><span class="x3">50</span></div>',
        '<div class="x1"><span>€</span><span>68</span><span>.</span><span>50</span></div>',
        '<div class="x1">€<!-- -->68<!-- -->.<!-- -->50</div>',
        '<span class="a-price"><span class="a-offscreen">€68.50</span><span aria-hidden="true">'
        '<span class="a-price-symbol">€</span><span class="a-price-whole">68<span class="a-price-decimal">.'
        '</span></span><span class="a-price-fraction">50</span></span></span>',
    ],
)
def test_a_price_split_across_tags_is_joined(box):
    found = shop(box + BUY).offer
    assert found and (found.price, found.currency) == (Decimal("68.50"), "EUR")


REDUCED = {
    "del": '<p class="price"><del>$59.00</del> $39.00</p>',
    "inline style": '<p><span style="text-decoration: line-through">$59.00</span> <b>$39.00</b></p>',
    "utility class": '<p><span class="text-sm line-through">$59.00</span><span '
    'class="text-xl">$39.00</span></p>',
    "one sentence": '<p class="price">Was $59.00 now $39.00</p>',
    "saving": '<p class="price">$39.00</p><p class="price">You save: $20.00 (34%)</p>',
    "RRP after": '<p class="price">$39.00 <span>RRP $59.00</span></p>',
    "generated names": '<div class="k3"><span class="a7">$59.00</span><span class="b2">$39.00</span>'
    '<span class="c9">-34%</span></div>',
    "generated names, lower first": '<div class="k3"><div class="b2">$39.00</div><div class="a7">$59.00</div>'
    '<div class="c9">34% off</div></div>',
    "generated names, a word that we lack": '<p><span class="b2">nyt 39,00 €</span><span class="a7">59,00 '
    "€</span>",
    "style sheet": "<style>.a7{color:#777;text-decoration:line-through}</style>"
    '<div class="k3"><span class="a7">$59.00</span><span class="b2">$39.00</span></div>',
    "data attribute": '<span class="a-price" data-a-strike="true">$59.00</span><span '
    'class="a-price">$39.00</span>',
    "WooCommerce": '<p class="price"><del aria-hidden="true"><span class="woocommerce-Price-amount amount">'
    '<bdi><span class="woocommerce-Price-currencySymbol">$</span>59.00</bdi></span></del> <span '
    'class="screen-reader-text">Original price was: $59.00.</span><ins><span '
    'class="woocommerce-Price-amount amount"><bdi><span '
    'class="woocommerce-Price-currencySymbol">$</span>39.00</bdi></span></ins><span '
    'class="screen-reader-text">Current price is: $39.00.</span></p>',
    "Shopify": '<div class="price price--on-sale"><div class="price__regular"><span '
    'class="visually-hidden">Regular price</span><span class="price-item price-item--regular">$39.00 '
    'USD</span></div><div class="price__sale"><span class="visually-hidden">Regular price</span><s '
    'class="price-item price-item--regular">$59.00 USD</s><span class="visually-hidden">Sale price</span>'
    '<span class="price-item price-item--sale">$39.00 USD</span></div></div><div>Shipping calculated at '
    "checkout.</div>",
    "Magento": '<div class="price-box"><span class="special-price"><span class="price-label">Special '
    'Price</span><span data-price-type="finalPrice"><span class="price">$39.00</span></span></span><span '
    'class="old-price"><span class="price-label">Regular Price</span><span data-price-type="oldPrice">'
    '<span class="price">$59.00</span></span></span></div>',
    "PrestaShop": '<div class="product-prices"><div class="product-discount"><span '
    'class="regular-price">59,00 €</span></div><div class="product-price has-discount"><div '
    'class="current-price"><span>39,00 €</span><span class="discount discount-amount">Économisez 20,00 '
    '€</span></div></div><p class="price-ecotax">Dont 0,50 € d\'éco-participation</p></div>',
    "OpenCart": '<ul class="list-unstyled"><li><span style="text-decoration: line-through;">$59.00</span>'
    "</li><li><h2>$39.00</h2></li><li>Ex Tax: $32.50</li><li>Price in reward points: 400</li><li>10 or "
    "more $35.00</li><li>20 or more $33.00</li></ul>",
    "BigCommerce": '<div class="productView-price"><div class="price-section rrp-price--withoutTax">MSRP: '
    '<span class="price price--rrp">$65.00</span></div><div class="price-section '
    'non-sale-price--withoutTax">Was: <span class="price price--non-sale">$59.00</span></div><div '
    'class="price-section"><span class="price-now-label">Now:</span><span class="price '
    'price--withoutTax">$39.00</span></div><div class="price-section--saving">(You save <span class="price '
    'price--saving">$26.00</span>)</div></div>',
    "Salesforce": '<div class="price"><del><span class="strike-through list"><span class="value"><span '
    'class="sr-only">Price reduced from</span> $59.00 <span class="sr-only">to</span></span></span></del>'
    '<span class="sales"><span class="value">$39.00</span></span></div>',
    "Shopware": '<div class="product--price price--discount"><span class="price--content">39,00 € *</span>'
    '<span class="content--discount"><span class="price--line-through">59,00 € *</span><span>(33,9% '
    'gespart)</span></span></div><div class="price--unit">Inhalt: 0.5 Liter (78,00 € * / 1 Liter)</div>'
    '<p>inkl. MwSt. <a href="/v">zzgl. Versandkosten</a></p>',
    "VTEX": '<p class="descricao-preco"><em class="valor-de">De: <strong class="skuListPrice">R$ '
    '59,00</strong></em><em class="valor-por">Por: <strong class="skuBestPrice">R$ 39,00</strong></em><em '
    'class="valor-dividido">ou <label>3x</label> de <label class="skuBestInstallmentValue">R$ 13,00</label>'
    "</em></p>",
    "table": "<table><tr><td>List Price:</td><td>$59.00</td></tr><tr><td>Our Price:</td><td>$39.00</td></tr>"
    "<tr><td>You Save:</td><td>$20.00</td></tr></table>",
    "lowest of 30 days": '<p class="price">39,00 zł</p><p class="price-note">Najniższa cena z 30 dni przed '
    "obniżką: 35,00 zł</p>",
    "lowest of 30 days, German": '<p class="price">39,00 €</p><p class="price-note">Niedrigster Preis der '
    "letzten 30 Tage: 35,00 €</p>",
    "Turkish": '<div class="fiyat"><span class="eski">59,00 TL</span><span class="yeni">39,00 TL</span>'
    "</div>",
}
BESIDE = {
    "instalments": '<p class="price">$39.00</p><p>or 4 interest-free payments of <b>$9.75</b> with Later</p>',
    "instalment first": '<p class="price">$3.25/mo</p><p class="price">$39.00</p>',
    "monthly": '<p class="price">$39.00</p><p class="price">As low as <b>$3.25</b> per month</p>',
    "parcelas": '<p class="preco">10x de R$ 3,90 sem juros</p><p class="preco">R$ 39,00</p>',
    "cuotas": '<p class="precio">$ 39</p><p class="precio">en 12x $ 3,25 sin interés</p>',
    "fois": '<p class="prix">39,00 €</p><p class="prix">ou 9,75 € x 4 sans frais</p>',
    "pay in 3": '<p class="prezzo">39,00 €</p><p class="prezzo">oppure 3 rate da 13,00 €</p>',
    "taksit": '<p class="fiyat">39,00 TL</p><p class="fiyat">13,00 TL x 3 taksit</p>',
    "shipping": '<p class="price">$39.00</p><p class="price">+ $4.99 shipping</p>',
    "shipping first": '<p>Delivery: <span class="price">$4.99</span></p><p class="price">$39.00</p>',
    "shipping in one line": '<p class="price">$39.00 + $4.99 shipping</p>',
    "free shipping": '<p class="price">$39.00 <span>Free shipping</span></p>',
    "free shipping first": '<p>Free shipping <span class="price">$39.00</span></p>',
    "threshold": '<p class="price">39,00 €</p><p>Versandkostenfrei ab <span class="price">50,00 €</span></p>',
    "threshold after": '<p class="price">39円</p><p class="price">3,980円以上で送料無料</p>',
    "unit price": '<p class="price">£39.00</p><p class="price">(£7.80 per 100ml)</p>',
    "unit price first": '<p class="price">1 kg = 78,00 €</p><p class="price">39,00 €</p>',
    "net price": '<p class="price">£32.50 ex VAT</p><p class="price">£39.00 inc VAT</p>',
    "net price, French": '<p class="prix">32,50 € HT</p><p class="prix">39,00 € TTC</p>',
    "net price by class": '<p><span class="price-excluding-tax">£32.50</span>'
    '<span class="price-including-tax">£39.00</span></p>',
    "tax": '<p class="price">39,00 €</p><p class="price">VAT: 6,50 €</p>',
    "members": '<p class="price">$39.00</p><p class="price">Member price: $35.00</p>',
    "with a code": '<p class="price">$39.00</p><p class="price">$31.20 with code SPRING</p>',
    "used": '<p class="price">$39.00</p><p>Used from <span class="price">$22.00</span></p>',
    "points": '<p class="price">$39.00</p><p>Earn <span class="amount">$1.95</span> in rewards</p>',
    "extras": '<p class="price">$39.00</p><label><input type="checkbox">Engraving <span class="price">$5.00'
    "</span></label>",
    "surcharges": '<p class="price">$39.00</p><select name="size"><option>S<option>L (+$5.00)</select>',
    "converted": '<p class="price">US $39.00</p><p class="price">Approximately £30.50</p>',
    "quantity": '<p class="price">$39.00</p><table><tr><td>Buy 5 for <span class="price">$36.00</span> each',
    "hidden": '<p class="price" style="display:none">$12.00</p><p class="price">$39.00</p>',
    "model number": '<p>Model RS 500, 2 kr-rated valves</p><p class="price">$39.00</p>',
    "a sign that we lack": '<p class="price">39,00 Br</p>',
    "no class": "<p><font size=4><b>$39.00</b></font></p>",
    "in the button": "<button>Add to bag — $39.00</button>",
    "sign from a style sheet": '<p class="price">39.00</p>',
    "after a long description": f'{ABOUT * 9}<p class="price">$39.00</p>',
}


@pytest.mark.parametrize("box", REDUCED.values(), ids=REDUCED)
def test_a_reduced_price_is_not_the_former_one(box):
    assert price_of(shop(box + BUY)) == 39


@pytest.mark.parametrize("box", BESIDE.values(), ids=BESIDE)
def test_other_amounts_in_the_buy_box_are_not_the_price(box):
    assert price_of(shop(box + BUY)) == 39


OTHERS = {
    "class": f'<div class="upsells">{cards("$12.00", pictures=False)}</div>',
    "heading": f"<section><h2>You may also like</h2>{cards('$12.00', pictures=False)}</section>",
    "repeated pictures": f"<div>{cards('$12.00', '$14.00', '$9.00')}</div>",
    "repeated titles": f"<div>{cards('$12.00', '$12.00', '$12.00', pictures=False)}</div>",
    "one picture": f"<div>{cards('$12.00')}</div>",
    "cart": '<div id="mini-cart"><span class="price">$12.00</span></div>',
}


@pytest.mark.parametrize("others", OTHERS.values(), ids=OTHERS)
def test_another_products_price_is_never_taken(others):
    assert price_of(shop(f'<p class="price">$39.00</p>{BUY}', above=others, below=others)) == 39
    unpriced = shop("<p>Currently unavailable.</p>", below=others)
    assert (unpriced.offer, unpriced.candidates) == (None, ())


@pytest.mark.parametrize(
    "box",
    [
        '<p class="price">$39.00 – $59.00</p><select name="attribute_size"><option>S<option>L</select>',
        '<p class="price"><span class="amount">$39.00</span> – <span class="amount">$59.00</span></p>',
        '<ul><li>Small: <b class="price">$39.00</b><li>Large: <b class="price">$59.00</b></ul>',
        '<select name="size"><option>Small - $39.00<option>Large - $59.00</select>',
    ],
)
def test_several_prices_are_candidates_not_a_guess(box):
    page = shop(box + BUY)
    assert page.offer is None
    assert [candidate.price for candidate in page.candidates] == [39, 59]
    assert len({candidate.key for candidate in page.candidates}) == 2


def test_a_chosen_candidate_is_found_again_at_its_new_price():
    sizes = '<ul><li>Small: <b class="price">${}</b><li>Large: <b class="price">${}</b></ul>'
    large = shop(sizes.format("39.00", "59.00")).candidates[1]
    assert large.label == "Large"
    assert shop(sizes.format("41.00", "55.00")).chosen(large.key).price == 55


@pytest.mark.parametrize(
    "body",
    [
        f"<h1>Mugs</h1><div>{cards('$12.00', '$14.00', '$9.00')}</div>",
        f"<h1>Mugs</h1><div>{cards('$12.00', '$14.00', '$9.00', pictures=False)}</div>",
        f'<h1>Mugs</h1><p>Price: <span class="price">$5</span> – <span class="price">$90</span></p>'
        f"<div>{cards('$12.00', '$14.00', '$9.00', '$8.00')}</div>",
        f"<h1>Kettles get dearer</h1><p>The price of a kettle rose to $39.00 in May.</p>{ABOUT}",
        f"<h1>Start-up raises $40 million</h1>{ABOUT}",
        f"<h1>Why I paid $400 for a kettle</h1>{ABOUT}",
        f"<h1>Kettles get dearer</h1><a href='/join'>Subscribe for $1</a>{ABOUT}",
        f'<h1>{NAME}</h1><p class="price">$0.00</p>',
        f'<h1>{NAME}</h1><p class="price">Call for price: 555 0100</p>',
        f'<h1>{NAME}</h1><p class="price"><del>$59.00</del></p><p>Sold out</p>',
    ],
)
def test_a_page_that_sells_no_one_thing_has_no_price(body):
    page = page_of(f"<html><body>{body}")
    assert (page.offer, page.candidates) == (None, ())


@pytest.mark.parametrize(
    ("written", "url", "lang", "currency"),
    [
        ("$39.00", "https://shop.test/k", "en", "USD"),
        ("$39.00", "https://shop.example.ca/k", "en", "CAD"),
        ("$39.00", "https://shop.test/k", "en-AU", "AUD"),
        ("$39.00", "https://shop.test/en-nz/k", "en", "NZD"),
        ("US$39.00", "https://shop.example.ca/k", "en", "USD"),
        ("39 kr", "https://shop.test/k", "nb", "NOK"),
        ("39 kr", "https://shop.test/k", "en", None),
        ("¥39.00", "https://shop.test/k", "zh-CN", "CNY"),
    ],
)
def test_a_shared_sign_is_settled_by_the_site(written, url, lang, currency):
    assert shop(f'<p class="price">{written}</p>', url=url, lang=lang).offer.currency == currency


@pytest.mark.parametrize(
    ("words", "stock"),
    [
        (BUY, "in"),
        ("<p>Only 3 left in stock</p>", "in"),
        ("<p>Sofort lieferbar</p>", "in"),
        ("<p>Nicht lieferbar</p>", "out"),
        ("<p>Out of stock</p><button disabled>Add to cart</button>", "out"),
        ("<button>Email me when back in stock</button>", "out"),
        ("<p>Rupture de stock</p>", "out"),
        ("<button>Pre-order</button>", "preorder"),
        (f"<p hidden>Sold out</p>{BUY}", "in"),
        (f"<select><option>S - sold out<option>L</select>{BUY}", "in"),
        (f'<span class="badge price__badge-sold-out">Sold out</span>{BUY}', None),
        (f'{ABOUT * 3}<div id="availability"><span>In stock.</span></div>', "in"),
        (f'{ABOUT * 3}<div id="availability"><span>Currently unavailable.</span></div>', "out"),
        ("", None),
    ],
)
def test_stock_is_read_from_the_words_around_the_price(words, stock):
    assert shop(f'<p class="price">$39.00</p>{words}').offer.stock == stock


def test_the_snippet_quotes_the_page():
    assert shop("<p>Our price: <b>$39.00</b> incl. tax</p>").offer.snippet == "Our price: $39.00 incl. tax"
