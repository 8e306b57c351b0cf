import pytest

from tests.agents.web.pages import json_ld, offer, product, shop
from tests.agents.web.test_shown_prices import BUY

SAID = {
    "out": """
        Not currently in stock | Not <b>in stock</b> | No longer in stock | This item isn't in stock
        0 in stock | In stock: 0 | In stock: no | Notify me when in stock | Tell me when it's back in stock
        Back in stock soon | Email me when this is available | In stock from March | In stock <b>on 3 May</b>
        In stock soon | In stock in 3-4 weeks | Expected in stock 12/05 | Will be in stock again next week
        Coming soon | Sold | Derzeit nicht auf Lager
        Bald wieder lieferbar | Not available | Lieferbar ab 12.05.2027 | Benachrichtigen, sobald verfügbar
        Plus en stock | Bientôt disponible | Niet meer op voorraad | Ikke på lager | Не в наличии
        Avísame cuando esté disponible | 完売 | 已售完 | In stock next month | Back in stock in April
        Due in stock Friday | In stock: 14 March | Sold out</p><p>Available colours
        Sold out</p><p class="btn disabled">Add to cart | Sold out</p><p>Buy 2, get 1 free
        Ausverkauft</p><p>Bestellnummer: 12
    """,
    None: "Available from 3 June | Available soon | Available sizes",
    "in": f"""
        In stock | 10 in stock | Availability: <b>Available</b> | In stock, delivered by March 3
        Available now | In stock from our own warehouse | Lieferbar in 2-3 Tagen | Plus de 10 en stock
        No minimum, in stock | In stock in 3 stores | Order soon, only 2 left in stock | Nu op voorraad
        Hurry, will sell out: in stock | Almost sold out</p>{BUY} | Never out of stock</p>{BUY}
        Not available for pickup</p>{BUY} | Sold out in stores</p>{BUY} | Order before it is sold out</p>{BUY}
        Fast ausverkauft</p>{BUY} | Discontinued by manufacturer: No</p>{BUY}
        Your size out of stock?</p>{BUY} | Back in stock!</p>{BUY} | Not in stock at your store</p>{BUY}
        <b>Sold</b> by Hearth</p>{BUY}
    """,
}


@pytest.mark.parametrize(
    ("words", "stock"),
    [
        (words.strip(), stock)
        for stock, text in SAID.items()
        for words in text.strip().replace("\n", "|").split("|")
    ],
)
def test_denied_supposed_and_promised_words_are_understood(words, stock):
    assert shop(f'<p class="price">$39.00</p><p>{words}</p>').stock == stock


@pytest.mark.parametrize(
    ("box", "head", "stock"),
    [
        ("<p>Sold out</p>", "", "out"),
        ("", json_ld(product({"@type": "Offer", "availability": "OutOfStock"})), "out"),
        ("", json_ld(product(offer("0", availability="SoldOut"))), "out"),
        ("", '<meta property="product:availability" content="oos">', "out"),
        ("<p>Sold out</p>", json_ld({"@type": "NewsArticle"}), None),
        (BUY, "", None),
    ],
)
def test_a_page_with_no_price_still_says_that_it_has_sold_out(box, head, stock):
    page = shop(box, head=head)
    assert (page.offer, page.stock) == (None, stock)
