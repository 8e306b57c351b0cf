"""Amounts that pass for the price, and choices that are none. Each product costs 39, or 3,900 in the east."""

import pytest

from agents.web.errors import FetchError
from tests.agents.web.pages import ABOUT, NAME, json_ld, offer, page_of, product, shop
from tests.agents.web.test_shown_prices import BUY, price_of


def cases(text):
    lines = [line.strip() for line in text.strip().splitlines()]
    return pytest.mark.parametrize("box", list(map(boxed, lines)), ids=lines)


def boxed(line):
    """`|` parts paragraphs, and `[…]` has a price's class."""
    line = line.replace("[", '<span class="price">').replace("]", "</span>")
    return "".join(f"<p>{part.strip()}</p>" for part in line.split("|"))


THRESHOLDS = """
    [$60.00] gets your parcel shipped free
    [$60.00] and we ship it free
    Spend [$60.00] and delivery is on us
    Add [$21.00] more for free shipping
    You are [$21.00] away from free delivery
    Only [$21.00] to go until free shipping
    Free shipping over<br>[$60.00]
    Free delivery from [$60.00]
    Free shipping at [$60.00]
    Free delivery on baskets of [$60.00]+
    Free shipping [$60.00]+
    [$60.00] minimum for free delivery
    Ab [$60.00] versandkostenfrei
    Noch [$21.00] bis zum kostenlosen Versand
    Livraison offerte dès [$60.00] d'achat
    Dès [$60.00] d'achat, la livraison est offerte
    Envío gratis a partir de [$60.00]
    Gratis verzending vanaf [$60.00]
    Worth [$60.00]
    A [$60.00] value
    Valued at [$60.00]
    Total value: [$60.00]
    Im Wert von [$60.00]
    Sold elsewhere for [$60.00]
    [$60.00] if bought separately
    Includes a free case worth [$15.00]
    Get a [$10.00] gift card
"""


@cases(THRESHOLDS)
def test_a_threshold_or_a_stated_value_is_no_price_even_before_a_plainer_one(box):
    assert price_of(shop(f"{box}<div><b>$39.00</b>{BUY}</div>")) == 39
    assert price_of(shop(box + BUY)) is None


@cases("""
    Refer a friend and you both get [$10.00]
    Engraving from [$6.00]
    Others charge [$90.00]
    [$5.95] flat-rate postage
    Plus que [$21.00] pour profiter de la livraison gratuite
    Vielä [$21.00] ilmaiseen postitukseen
""")
def test_an_amount_in_any_sentence_gives_way_to_a_bare_one_by_the_button(box):
    assert price_of(shop(f"{box}<b>$39.00</b>{BUY}")) == 39


def test_a_sample_is_not_the_price_that_is_given_on_request():
    assert price_of(shop(boxed("Price on request | Samples [$5.00]"))) is None


def test_the_seller_that_the_page_leads_with_counts_before_the_cheapest_declared():
    head = json_ld(product({"@type": "AggregateOffer", "lowPrice": 37, "highPrice": 44}))
    assert price_of(shop(boxed("[$39.00]") + BUY + boxed("Also from Tin Co [$37.00]"), head=head)) == 39


MEMBERS = """
    Trade price [$31.00] | Retail price [$39.00]
    App price: [$31.00] | Price: [$39.00]
    [$31.00] | Requires a Plus subscription | Otherwise $39.00
    Subscribe and save: [$31.00] | One-time purchase: [$39.00]
    [$31.00] | This price is for Garden Club members only. | Everyone else pays $39.00
    Members: [$31.00] | Price: [$39.00]
    Club price | [$31.00] | Regular price | [$39.00]
    Member price [$31.00] | Non-members [$39.00]
    [$31.00] with loyalty card | [$39.00] without
    [$31.00] | Clubcard Price | [$39.00]
    [$39.00] | [$31.00] | for subscribers
    [$31.00] | Sign in to get this price | $39.00 for guests
    [$31.00] for Plus customers | Standard price $39.00
    Mitgliederpreis [$31.00] | Normalpreis [$39.00]
    [$31.00] | avec la carte de fidélité | [$39.00]
    <span class="member-price">$31.00</span> | [$39.00]
"""


@cases(MEMBERS)
@pytest.mark.parametrize("head", ["", json_ld(product(offer("31.00")))], ids=["shown", "declared"])
def test_a_members_price_gives_way_to_what_the_rest_pay(box, head):
    assert price_of(shop(box + BUY, head=head)) == 39


@cases("""
    [$39.00] | Members get free shipping | <s>$59.00</s>
    Regular price [$59.00] | Sale price [$39.00] | Join the club
    [$39.00] | Join the club for more offers
    [$39.00] with free shipping
    [$39.00] ships free
    Great value [$39.00]
    Pay just <b>$39.00</b>
    From [$39.00] <select name="size"><option>S<option>L</select>
    Price: [$39.00] | Today: [$39.00]
    [$39.00] | [12 betalinger à $3.25]
    [$39.00] | [$13.00 w 3 ratach]
    [$39.00] | <b class="price">$390.00</b> in total
    1-9 pieces | [$39.00] | 10-49 pieces | [$36.00] | >= 50 pieces | [$33.00]
    [$39.00] | 1 - 9 pcs | [$36.00] | 10+ pcs
    <b>1</b> [$39.00] | <b>10</b> [$36.00] | <b>100</b> [$33.00]
    1+ [$39.00] | 10+ [$36.00] | 100+ [$33.00]
    <b>1-9</b><b>10-49</b><b>50+</b> | [$39.00] | [$36.00] | [$33.00]
    [39,00 €] | ab 5 Stück [36,00 €] | ab 10 Stück [33,00 €]
    [$39.00] | New (4) from [$35.00]
    [$39.00] | Sold by Hearth | <i>Tin & Co</i> <b class="offer-amount">$44.00</b>
    [€39.00] | <b class="price">76,28 лв.</b>
    [$39.00] [$49.00] | 20% off
    Excl. VAT: [£32.50] | Incl. VAT: [£39.00]
    [£32.50 ex VAT £39.00 inc VAT]
    [£32.50 (inc. VAT £39.00)]
    [£32.50] | [£39.00] inc. VAT
    [£32.50] + VAT | (£39.00 including VAT)
    [£32.50] | excl. VAT | [£39.00] | incl. VAT
    [£39.00] | Price before tax: [£32.50]
    [39, 00 EUR]
    [Preis: 39, 00 € inkl. MwSt.]
    [€ 39 ,00]
    [$ 39. 00]
""")
def test_one_price_is_no_choice(box):
    assert price_of(shop(box + BUY)) == 39


@cases("""
    通常価格 [4,980円] | 販売価格 [3,900円](税込)
    メーカー希望小売価格 [4,980円] | [3,900円] 送料無料
    [3,900円(税抜3,545円)]
    [3,545円(税込3,900円)]
    本体価格 [3,545円] | 税込価格 [3,900円]
    [¥3,900] 税込 | [390円]相当のポイント | [500円]OFFクーポン
    [3,900円] | 月々[325円]から | 1個あたり[650円]
    会員価格 [3,500円] | 一般価格 [3,900円]
    [\\3,900]
    市场价 [¥4980] | 促销价 [¥3900] | 满[¥2000]减[¥100]
    京东价 [¥3900.00] | [¥325.00]×12期 | 券后 [¥3800.00]
    建議售價 [$4,980] | 網路價 [$3,900] | 3期0利率 [$1,300] | 6期0利率 [$650]
    [NT$3,900] | 滿[$1,000]免運 | 現折[$100] | 最高回饋[$390]
    [¥3900] | 2-9件 | [¥3600] | ≥10件
    [3,900元]起
    정가 [4,980원] | 판매가 [3,900원] | 적립 [390원]
""")
def test_japanese_chinese_and_korean_labels_are_read(box):
    assert price_of(shop(f"{box}<button>カートに入れる</button>")) == 3900


@pytest.mark.parametrize(
    "suggestion",
    [
        f'<h2>Try this one</h2><h3>Wire Whisk</h3><p class="price">$12.50</p>{BUY}',
        f'<div><h2>Enamel Milk Pan</h2><p class="price">$12.50</p>{BUY}</div>',
        '<p>The newer model: <a href="/b">Birch Trail Kettle</a></p><p class="price">$12.50</p>',
        f'<p>Why not try</p><p><b>Wire Whisk</b></p><p class="price">$12.50</p>{BUY}',
        f'<div><p>In the meantime</p><b>Birch Kettle</b><p class="price">$12.50</p>{BUY}</div>',
        '<p>Customers chose the Wire Whisk, at <span class="price">$12.50</span></p>',
    ],
)
def test_what_is_suggested_for_a_sold_out_product_has_not_its_price(suggestion):
    page = shop(f"<p>Currently unavailable.</p>{suggestion}")
    assert (page.offer, page.candidates, page.stock) == (None, (), "out")
    assert price_of(shop(f'<p>Sold out</p><p class="price">$39.00</p>{suggestion}')) == 39


def test_a_script_bears_out_a_shown_price_and_never_gives_one():
    script = '<script>dataLayer.push({"item_price": "39.00", "listPrice": 12})</script>'
    box = f"{ABOUT}<p>$12.00</p><p>$39.00</p>{BUY}"
    assert (price_of(shop(box)), price_of(shop(box, head=script))) == (None, 39)
    assert price_of(shop(BUY, head=script)) is None


def per(unit, value=1, **more):
    return {"@type": "QuantitativeValue", "value": value, "unitCode": unit, **more}


@pytest.mark.parametrize(
    "measure",
    [
        {"referenceQuantity": per("GRM", 100)},
        {"referenceQuantity": "1 kg"},
        {"referenceQuantity": {"value": 100}},
        {"referenceQuantity": {"valueReference": per("MLT", 100)}},
        {"valueReference": per("KGM")},
        {"unitText": "kg"},
        {"eligibleQuantity": {"minValue": 10}},
    ],
)
def test_a_declared_unit_or_bulk_price_is_no_price(measure):
    other = {"@type": "UnitPriceSpecification", "price": "7.80", "priceCurrency": "USD", **measure}
    own = {"price": "39.00", "priceCurrency": "USD", "referenceQuantity": per("C62")}
    assert price_of(shop("", head=json_ld(product({"priceSpecification": [other, own]})))) == 39
    assert price_of(shop("", head=json_ld(product([other, own])))) == 39


def test_of_several_sellers_the_one_shown_or_else_the_cheapest_with_stock_counts():
    sold = [("44", "A", "InStock"), ("35", "B", "OutOfStock"), ("39", "C", "InStock")]
    head = json_ld(
        product([offer(price, seller={"name": name}, availability=has) for price, name, has in sold])
    )
    assert price_of(shop("", head=head)) == 39
    assert price_of(shop(boxed("[$44.00]"), head=head)) == 44


@pytest.mark.parametrize(
    "mount", ['<div id="root"></div>', "<app-root></app-root>", '<main id="shop"></main>']
)
def test_a_shell_yields_no_amount_of_its_banner(mount):
    mount += f"<footer>{ABOUT * 4}</footer>"
    body = f'<title>{NAME}</title><div>Gifts<br><b class="amount">$50</b></div>{mount}<script>'
    with pytest.raises(FetchError, match="Needs JavaScript"):
        page_of(f"{body}</script>")
    assert price_of(page_of(f"{body}</script>{json_ld(product(offer('39')))}")) == 39
