"""The prices that a page's markup declares for its own product."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from urllib.parse import parse_qsl

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers import structured_data, vocabulary
from agents.web.offers.money import currency_in, declared_amount
from agents.web.offers.offer import Stock
from agents.web.offers.page_subject import Subject
from agents.web.offers.structured_data import MAX_NODES, Node, nodes, term, text
from workspace.currencies import currency_of

_STOCK = {
    **dict.fromkeys(("instock", "limitedavailability", "onlineonly", "instoreonly", "madetoorder"), Stock.IN),
    **dict.fromkeys(("outofstock", "oos", "soldout", "discontinued", "reserved"), Stock.OUT),
    **dict.fromkeys(("preorder", "presale", "backorder"), Stock.PREORDER),
}
# Properties through which a page reaches its own product. Lists, reviews and related products are left out.
_LEADS_TO_PRODUCT = (
    "@graph", "mainentity", "mainentityofpage", "about", "object", "product", "itemreviewed", "workexample"
)  # fmt: skip
_OTHER_PRICE_TYPES = re.compile(
    r"list|strike|msrp|srp|advertised|invoice|installment|downpayment|fee|subscription"
)
_PIECES = frozenset({"", "c62", "h87", "ea", "each", "item", "piece", "pc", "pcs", "unit", "stück", "stk"})
_META_PRICES = ("product:sale_price", "product:price", "og:price", "og:product:price")


@dataclass(frozen=True)
class Claim:
    price: Decimal
    currency: str | None
    stock: Stock | None
    source: str
    label: str = ""
    identity: str = ""
    """A SKU or an address: what names this variant whatever it costs."""
    references: frozenset[str] = frozenset()
    """Values by which the page's address may select this variant."""
    is_lowest: bool = False
    """It is the cheapest of a range."""
    seller: str = ""


@dataclass(frozen=True)
class Declared:
    sources: list[list[Claim]]
    """What each kind of markup claims, the most reliable kind first. Several claims are variants."""
    kinds: set[str]
    """What the page says that it is or holds, such as `product` or `newsarticle`."""
    stock: Stock | None
    """The availability of an offer that has no price."""


def declared(root: Element, subject: Subject, asides: set[Element], hints: tuple[str, ...]) -> Declared:
    meta = markup.meta_tags(root)
    readers = (
        _Reader("JSON-LD", structured_data.json_ld(root), asides, hints),
        _Reader("microdata", structured_data.microdata(root), asides, hints),
    )
    found = [*(reader.claims(subject) for reader in readers), _meta_claims(meta, hints)]
    kind = term(meta.get("og:type", ""))
    return Declared(
        [_selected(list(dict.fromkeys(claims)), subject.url) for claims in found if claims],
        {"product" if kind.startswith("product") else f"og:{kind}"}.union(*(one.kinds() for one in readers)),
        next(filter(None, (*(one.unpriced_stock() for one in readers), _meta_stock(meta))), None),
    )


class _Reader:
    def __init__(self, source: str, items: list[Node], asides: set[Element], hints: tuple[str, ...]) -> None:
        self._hints = hints
        self._source = source
        self._asides = asides
        self._nodes = items[:MAX_NODES]
        for node in self._nodes:  # It grows as it is walked.
            if len(self._nodes) < MAX_NODES:
                self._nodes += [child for key in _LEADS_TO_PRODUCT for child in nodes(node.get(key))]
        self._by_id = {text(node, "@id"): node for node in self._nodes if len(node) > 1}
        self._budget = MAX_NODES  # References can form cycles, or fan out.
        self._unpriced: set[Stock | None] = set()

    def claims(self, subject: Subject) -> list[Claim]:
        products = [node for node in self._nodes if "offers" in node or "hasvariant" in node]
        products = products or [node for node in self._nodes if _is_loose_offer(node)]
        ranked = [(subject.likeness(_name(node), text(node, "url")), node) for node in products]
        ranked = [(like, node) for like, node in ranked if like > 0.9 or not self._is_aside(node)]
        best = max((likeness for likeness, _ in ranked), default=0)
        if best < 0.5:
            # Several products, and none is what the page is about: a category, or only recommendations.
            named = {_name(node) for _, node in ranked} - {""}
            if len(named) > 1:
                ranked = [(likeness, node) for likeness, node in ranked if not _name(node)]
            best = 0
        return [claim for likeness, node in ranked if likeness >= best for claim in self._product(node)]

    def kinds(self) -> set[str]:
        return {term(text(node, "@type")) for node in self._nodes if not self._is_aside(node)}

    def unpriced_stock(self) -> Stock | None:
        """Returns the best availability among the offers in which `claims` found no price."""
        return next(
            (stock for stock in (Stock.IN, Stock.PREORDER, Stock.OUT) if stock in self._unpriced), None
        )

    def _is_aside(self, node: Node) -> bool:
        return node.get(structured_data.ELEMENT) in self._asides

    def _follow(self, node: Node, key: str) -> Iterator[Node]:
        for child in nodes(node.get(key)):
            if self._budget > 0:
                self._budget -= 1
                is_reference = "@id" in child and len(child) <= 2
                yield self._by_id.get(text(child, "@id"), child) if is_reference else child

    def _product(self, product: Node) -> Iterator[Claim]:
        for variant in [*self._follow(product, "hasvariant")] or [product]:
            offers = [*self._follow(variant, "offers")] or [*self._follow(product, "offers")] or [variant]
            offers = [offer for offer in offers if len(offers) == 1 or not self._is_aside(offer)]
            new = [offer for offer in offers if term(text(offer, "itemcondition")) in ("", "newcondition")]
            for offer in _for_fewest([offer for offer in new or offers if not _is_restricted(offer)]):
                inner = [
                    claim for o in self._follow(offer, "offers") for claim in self._offer(o, variant, offer)
                ]
                yield from inner or self._offer(offer, variant, variant)

    def _offer(self, offer: Node, product: Node, outer: Node) -> Iterator[Claim]:
        specifications = [node for node in self._follow(offer, "pricespecification") if _is_plain_price(node)]
        priced = [offer] if text(offer, "price") else _for_fewest(specifications)
        stock = _stock(text(offer, "availability") or text(outer, "availability"))
        for node in priced or [offer]:
            sign = (
                text(node, "pricecurrency", "currency")
                or text(offer, "pricecurrency")
                or text(outer, "pricecurrency")
            )
            written = self._written_price(node) or text(node, "lowprice", "minprice")
            currency = currency_of(sign, self._hints) or currency_in(written, self._hints)
            price = declared_amount(written, currency)
            if price is None:
                self._unpriced.add(stock)
                continue
            claim = _named(Claim(price, currency, stock, self._source), offer, product)
            highest = declared_amount(text(node, "highprice", "maxprice"), currency)
            if highest and highest > price and not text(node, "price"):
                yield replace(claim, label="Lowest price", identity="lowest", is_lowest=True)
                yield replace(claim, price=highest, label="Highest price", identity="highest")
            else:
                yield claim

    def _written_price(self, node: Node) -> str:
        if structured_data.ELEMENT in node or structured_data.PRICES not in node:
            return text(node, "price")
        # With no item around them, the prices of recommended products fall in with the product's own.
        pairs = zip(node[structured_data.PRICES], node.get("price", ()), strict=False)
        own = {price for element, price in pairs if isinstance(price, str) and element not in self._asides}
        return own.pop() if len(own) == 1 else ""


def _is_loose_offer(node: Node) -> bool:
    kind = term(text(node, "@type"))
    return kind in ("", "offer", "aggregateoffer", "product", "webpage", "itempage") and bool(
        text(node, "price", "lowprice") or "pricespecification" in node
    )


def _is_plain_price(specification: Node) -> bool:
    """Says whether it is no list price, members' price, delivery charge, instalment or price per kilogram."""
    kinds = f"{text(specification, 'pricetype')} {text(specification, 'pricecomponenttype')}".lower()
    if _OTHER_PRICE_TYPES.search(kinds) or "charge" in text(specification, "@type").lower():
        return False
    if "billingduration" in specification or "billingincrement" in specification:
        return False
    return not _is_restricted(specification)


def _is_restricted(node: Node) -> bool:
    """Says whether the price is for members only, or for a measure of the product such as 100 g."""
    quantities = [node.get("referencequantity"), node.get("valuereference")]
    quantities += [inner.get("valuereference") for inner in nodes(quantities)]
    if any(not _counts_pieces(one) or text(one, "value") not in ("", "1") for one in nodes(quantities)):
        return True
    is_written_out = any(isinstance(one, str) and one != "1" for one in quantities)
    return is_written_out or not _counts_pieces(node) or "validformembertier" in node


def _counts_pieces(quantity: Node) -> bool:
    return text(quantity, "unitcode", "unittext").lower().rstrip(".") in _PIECES


def _for_fewest(offers: list[Node]) -> list[Node]:
    """Returns the offers with the smallest minimum order. The others are quantity discounts."""

    def least(offer: Node) -> Decimal:
        stated = (text(one, "minvalue") for one in nodes(offer.get("eligiblequantity")))
        return declared_amount(next(stated, ""), None) or Decimal(1)

    fewest = min(map(least, offers), default=0)
    return [offer for offer in offers if least(offer) == fewest]


def _name(node: Node) -> str:
    return html.unescape(text(node, "name"))


def _named(claim: Claim, offer: Node, product: Node) -> Claim:
    item = next(iter(nodes(offer.get("itemoffered"))), {})
    sku = text(offer, "sku", "gtin13", "gtin") or text(item, "sku") or text(product, "sku", "gtin13", "gtin")
    query = (text(offer, "url") or text(product, "url")).partition("?")[2].partition("#")[0]
    traits = (text(product, "color"), text(product, "size"))
    name = _name(offer) or _name(item) or _name(product)
    label = ", ".join([name[:80], *(trait[:30] for trait in traits if trait and trait not in name)])
    references = frozenset(filter(None, [sku, *(value for _, value in parse_qsl(query))]))
    identity = sku if text(offer, "sku") or text(item, "sku") else f"{sku} {query}".strip()
    return replace(
        claim, label=label, identity=identity[:120], references=references, seller=text(offer, "seller")
    )


def _selected(claims: list[Claim], url: str) -> list[Claim]:
    """Returns the claims that best match the address: `?variant=42` settles which variant is meant."""
    asked = {value for _, value in islice(parse_qsl(url.partition("?")[2]), 50)}
    most = max(len(asked & claim.references) for claim in claims)
    return [claim for claim in claims if len(asked & claim.references) == most]


def _stock(availability: str) -> Stock | None:
    return _STOCK.get(re.sub(r"[ _-]", "", term(availability)))


def _meta_stock(meta: dict[str, str]) -> Stock | None:
    return _stock(meta.get("product:availability") or meta.get("og:availability", ""))


def _meta_claims(meta: dict[str, str], hints: tuple[str, ...]) -> list[Claim]:
    stock = _meta_stock(meta)
    for prefix in _META_PRICES:
        written = meta.get(f"{prefix}:amount", "")
        signs = (meta.get(f"{name}:currency", "") for name in (prefix, *_META_PRICES))
        currency = currency_of(next(filter(None, signs), ""), hints) or currency_in(written, hints)
        if price := declared_amount(written, currency):
            return [Claim(price, currency, stock, "meta tag")]
    for number in "12":
        written = meta.get(f"twitter:data{number}", "")
        currency = currency_in(written, hints)
        is_price = currency and vocabulary.PRICE.fullmatch(meta.get(f"twitter:label{number}", "")[:20])
        if is_price and (price := declared_amount(written, currency)):
            return [Claim(price, currency, stock, "meta tag")]
    return []
