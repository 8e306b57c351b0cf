"""Invented pages."""

import json

from agents.web.document import Document
from agents.web.reading import read

NAME = "Alder Trail Kettle"
ABOUT = "<div><p>" + "It boils fast, pours without a drip and packs into its own cup. " * 6 + "</p></div>"
MENU = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("new", "kitchen", "garden", "contact"))


def page_of(body, url="https://site.test/a", content_type="text/html"):
    return read(Document(url, body.encode() if isinstance(body, str) else body, content_type))


def shop(box, *, head="", above="", below="", lang="en", url="https://shop.test/kettle"):
    """A product's page with `box` under its heading, amid the amounts that every shop shows."""
    return page_of(
        f"""<!doctype html><html lang="{lang}"><head><title>{NAME} | Hearth</title>{head}</head><body>
        <div class="announce">Free shipping on orders over $75</div>
        <header><a href="/"><img alt="Hearth"></a><ul>{MENU}</ul><a href="/cart">0 items - $0.00</a></header>
        <main>{above}<div><h1>{NAME}</h1>{box}</div>{ABOUT}{below}</main>
        <footer>Gift cards from $10</footer></body></html>""",
        url,
    )


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def offer(price, currency="USD", **more):
    return {"@type": "Offer", "price": price, "priceCurrency": currency, **more}


def product(offers, name=NAME, **more):
    return {"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offers, **more}


def cards(*prices, pictures=True):
    picture = '<img src="p.jpg">' if pictures else ""
    return "".join(
        f'<div class="tile"><a href="/p{n}">{picture}<h3>Mug no. {n}</h3></a>'
        f'<span class="price">{price}</span><button>Add to cart</button></div>'
        for n, price in enumerate(prices)
    )


def site_page(content, head="", title="Harbour News"):
    return f"""<!doctype html><html><head><title>{title}</title>{head}<script>track()</script></head><body>
        <div class="cookie-banner">We use cookies.</div><nav><ul>{MENU}</ul></nav><main>{content}</main>
        <aside><h3>Most read</h3><a href="/storm">The great storm</a></aside>
        <footer><a href="/imprint">Imprint</a></footer></body></html>"""


PARAGRAPHS = [
    f"On day {day} the harbour master wrote down the height of the water, as she had done for years. "
    f"It stood {day + 3} centimetres above the old mark, which nobody in the village could explain, and so "
    "the ferry left late again while the fishermen argued about the moon."
    for day in range(20)
]
ARTICLE = site_page(
    "<article><h1>The tide tables</h1>" + "".join(f"<p>{text}</p>" for text in PARAGRAPHS) + "</article>",
    title="The tide tables",
)
