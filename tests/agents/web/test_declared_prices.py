"""Prices in JSON-LD, microdata and meta tags, weighed against each other and against the visible page."""

from decimal import Decimal

import pytest

from tests.agents.web.pages import NAME, cards, json_ld, offer, page_of, product, shop

BUY = "<button>Add to cart</button>"
SIZES = '<select name="size"><option>Small<option>Large</select>'
VARIANTS = [
    offer("39.00", name="Small", sku="K-S", url="/kettle?variant=11"),
    offer("59.00", name="Large", sku="K-L", url="/kettle?variant=22"),
]


def shown(price):
    return f'<p class="price">{price}</p>{BUY}'


def meta(price, currency="USD", prefix="product:price"):
    tags = {"amount": price, "currency": currency}
    return "".join(f'<meta property="{prefix}:{name}" content="{value}">' for name, value in tags.items())


def microdata(price, name=NAME):
    return (
        f'<div itemscope itemtype="http://schema.org/Product"><meta itemprop="name" content="{name}">'
        '<div itemprop="offers" itemscope itemtype="http://schema.org/Offer">'
        f'<meta itemprop="price" content="{price}"><meta itemprop="priceCurrency" content="USD"></div></div>'
    )


def specification(price, **more):
    return {"@type": "UnitPriceSpecification", "price": price, "priceCurrency": "USD", **more}


def script(source):
    return f'<script type="application/ld+json">{source}</script>'


DECLARED = {
    "a number": json_ld(product(offer(39.9))),
    "a comma": json_ld(product(offer("39,90"))),
    "a sign": json_ld(product({"price": "$39.90"})),
    "float noise": json_ld(product(offer(39.900000000000006))),
    "a list": json_ld([{"@type": "Organization", "name": "Hearth"}, product([offer("39.90")])]),
    "a graph": json_ld({"@graph": [product({"@id": "#o"}), offer("39.90") | {"@id": "#o"}]}),
    "a main entity": json_ld({"@type": "ItemPage", "mainEntity": product(offer("39.90"))}),
    "an offer of an item": json_ld(offer("39.90", itemOffered={"@type": "Product", "name": NAME})),
    "an edition": json_ld({"@type": "Book", "name": NAME, "workExample": [product(offer("39.90"))]}),
    "an aggregate": json_ld(product({"lowPrice": "39.90", "highPrice": "39.90", "priceCurrency": "USD"})),
    "a struck specification": json_ld(
        product(
            {
                "priceSpecification": [
                    specification("59.00", priceType="https://schema.org/StrikethroughPrice"),
                    specification("39.90"),
                ]
            }
        )
    ),
    "a numbered specification": json_ld(product({"priceSpecification": {"0": specification("39.90")}})),
    "new and used": json_ld(product([offer("22", itemCondition="UsedCondition"), offer("39.90")])),
    "a related product": json_ld([product(offer("12"), "Tin Mug"), product(offer("39.90"))]),
    "variants at one price": json_ld(product([offer("39.90", sku="a"), offer("39.90", sku="b")])),
    "a trailing comma": script('{"@type":"Product","offers":{"price":"39.90","priceCurrency":"USD",},}'),
    "a stray quote": script('{"name":"A 5" kettle","offers":{"price":"39.90","priceCurrency":"USD"}}'),
    "escaped quotes": script(
        '{"offers":{"price":"39.90","priceCurrency":"USD"}}'.replace('"', "&quot;"),
    ),
    "microdata": microdata("39.90") + microdata("12.00", "Tin Mug"),
    "microdata without a scope": '<meta itemprop="price" content="39.90"><meta itemprop="priceCurrency" '
    'content="USD">',
    "RDFa": '<div typeof="schema:Offer"><meta property="schema:price" content="39.90">'
    '<meta property="schema:priceCurrency" content="USD"></div>',
    "meta tags": meta("39.90"),
    "a sale in meta tags": meta("59.00") + meta("39.90", prefix="product:sale_price"),
    "a Twitter card": '<meta name="twitter:label1" content="Price"><meta name="twitter:data1" '
    'content="$39.90">',
}


@pytest.mark.parametrize("markup", DECLARED.values(), ids=DECLARED)
def test_markup_alone_gives_the_price(markup):
    found = shop(markup).offer
    assert found and (found.price, found.currency) == (Decimal("39.90"), "USD")


@pytest.mark.parametrize(
    ("declared", "box", "price"),
    [
        (offer("59.00"), shown("<del>$59.00</del> $39.00"), "39.00"),
        (offer("1.226", "EUR"), shown("1.226 €"), "1226"),
        (offer(3900), shown("$39.00"), "39.00"),
        (offer("32.7731", "EUR"), shown("39,00 €"), "39.00"),
        (offer("32.50", "GBP"), shown("£32.50 ex VAT") + shown("£39.00 inc VAT"), "39.00"),
        (offer("0.00"), shown("$39.00"), "39.00"),
        (offer("39"), shown("$39.95"), "39.95"),
        (offer(39.5), shown("$39.50"), "39.50"),
        (offer("39.00"), shown("$39.00") + shown("$59.00"), "39.00"),
        (offer("39.00"), shown("36,10 €"), "39.00"),
        (VARIANTS, shown("$59.00") + SIZES, "59.00"),
        ({"lowPrice": "39.00", "highPrice": "59.00"}, shown("$45.00"), "45.00"),
    ],
)
def test_the_visible_page_corrects_or_settles_the_markup(declared, box, price):
    found = shop(box, head=json_ld(product(declared))).offer
    assert found and str(found.price) == price


def test_of_markups_that_disagree_the_page_bears_one_out():
    head = json_ld(product(offer("45.00"))) + meta("39.00")
    assert shop(shown("$39.00"), head=head).offer.price == 39
    assert [candidate.price for candidate in shop("", head=head).candidates] == [45, 39]


@pytest.mark.parametrize("more", ["", shown("$52.00/month")])
def test_markup_that_the_page_contradicts_leaves_doubt(more):
    page = shop(shown("$39.00") + more, head=json_ld(product(offer("52.00"))))
    assert page.offer is None
    assert [candidate.price for candidate in page.candidates] == [52, 39]


@pytest.mark.parametrize(
    "declared",
    [
        product(VARIANTS),
        {"@type": "ProductGroup", "name": NAME, "hasVariant": [product(v, v["name"]) for v in VARIANTS]},
        product({"@type": "AggregateOffer", "lowPrice": 39, "highPrice": 59, "offers": VARIANTS}),
    ],
)
def test_variants_are_candidates_unless_the_address_names_one(declared):
    box = shown("$39.00 – $59.00") + SIZES
    page = shop(box, head=json_ld(declared))
    assert page.offer is None
    assert [(each.label, each.price) for each in page.candidates] == [("Small", 39), ("Large", 59)]
    assert shop(box, head=json_ld(declared), url="https://shop.test/kettle?variant=22").offer.price == 59


def test_a_chosen_variant_is_found_again_in_another_order_and_at_another_price():
    large = shop(SIZES, head=json_ld(product(VARIANTS))).candidates[1]
    later = shop(SIZES, head=json_ld(product([VARIANTS[1] | {"price": "39.00"}, VARIANTS[0]])))
    assert (later.chosen(large.key).label, later.chosen(large.key).price) == ("Large", 39)
    assert shop(SIZES, head=json_ld(product(VARIANTS[:1]))).chosen(large.key) is None


MUGS = [product(offer(price), f"Mug no. {price}") for price in (12, 14)]


@pytest.mark.parametrize(
    "markup",
    [
        json_ld(MUGS),
        json_ld({"@type": "ItemList", "itemListElement": [{"item": mug} for mug in MUGS]}),
        json_ld(
            product({"@type": "AggregateOffer", "lowPrice": 9, "highPrice": 14, "offerCount": 4}, "Mugs")
        ),
        microdata("12.00", "Mug no. 1") + microdata("14.00", "Mug no. 2"),
    ],
)
def test_a_category_has_no_price(markup):
    page = page_of(f"<title>Mugs</title><h1>Mugs</h1>{markup}<div>{cards('$12', '$14', '$9', '$11')}</div>")
    assert (page.offer, page.candidates) == (None, ())


def test_markup_for_a_recommended_product_alone_is_not_the_price():
    below = f"<section><h2>Related products</h2>{microdata('12.00', 'Tin Mug')}</section>"
    assert shop("<p>Sold out</p>", below=below).offer is None
    head = json_ld(product(offer("12.00"), "Tin Mug", url="https://shop.test/mug"))
    assert shop("<p>Sold out</p>", head=head).offer is None


SIZES = '<select name="size"><option>S<option>M</select>'


@pytest.mark.parametrize(
    ("availability", "words", "stock"),
    [
        ("https://schema.org/InStock", "", "in"),
        ("http://schema.org/OutOfStock", "", "out"),
        ("Out of stock", "", "out"),
        ("PreOrder", BUY, "preorder"),
        ("InStock", "<button disabled>Sold out</button>", "out"),
        ("", BUY, "in"),
        ("", '<div id="add-to-cart" class="cartSummary"><button>Add to my bag</button></div>', "in"),
        ("OutOfStock", BUY, "out"),
        ("OutOfStock", f"{SIZES}{BUY}", "in"),
        ("OutOfStock", f"{SIZES}<button disabled>Add to cart</button>", "out"),
        ("OutOfStock", f"{SIZES}{BUY}<p>Sold out</p>", "out"),
    ],
)
def test_declared_stock_holds_unless_the_page_knows_better(availability, words, stock):
    head = json_ld(product(offer("39.00", availability=availability)))
    assert shop(f'<p class="price">$39.00</p>{words}', head=head).offer.stock == stock


def test_the_declared_currency_settles_a_dollar_sign():
    assert shop(shown("$39.00"), head=meta("39.00", "CAD")).offer.currency == "CAD"


@pytest.mark.parametrize(
    "value",
    [None, True, [], {}, "", "NaN", "Infinity", "-5", "1e999999", "9" * 5000, "free", "\ud800", [[[["1"]]]]],
    ids=lambda value: ascii(value)[:20],
)
def test_nonsense_in_markup_is_no_price(value):
    page = shop("", head=json_ld(product(offer(value, value, availability=value, url=value), value)))
    assert (page.offer, page.candidates) == (None, ())


@pytest.mark.parametrize("key", ["@element", "@Element", "x:@element", "@prices", "@PRICES"])
def test_a_page_cannot_set_the_readers_own_keys(key):
    for markup in (product(offer("5")) | {key: [1]}, product(offer("5") | {key: None})):
        assert shop("", head=json_ld(markup)).offer.price == 5


def test_references_in_a_circle_end():
    circle = product({"@id": "#p"}) | {"@id": "#p", "hasVariant": [{"@id": "#p"}] * 50}
    assert shop("", head=json_ld(circle)).offer is None
