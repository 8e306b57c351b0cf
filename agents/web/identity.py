"""What a page is about, in a form that can be kept, and whether two such accounts are of one thing."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from itertools import islice
from urllib.parse import urlsplit

from agents.web import markup
from agents.web.address import absolute
from agents.web.guises import Guise, guise_of, is_withdrawn, title_parts
from agents.web.html_page import HtmlPage
from agents.web.markup import Element
from agents.web.offers import structured_data
from agents.web.offers.money import find_money, plain
from agents.web.offers.offer import Stock
from agents.web.offers.page_subject import Subject, subject_of
from agents.web.offers.structured_data import Node, nodes, term, text
from agents.web.page import Page
from workspace.text import fold, storable

MAX_IDS = 50
MAX_NAME = 200
_ID_KINDS = {
    **dict.fromkeys(("gtin", "gtin8", "gtin12", "gtin13", "gtin14", "isbn"), "gtin"),
    **dict.fromkeys(("sku", "productid", "productgroupid"), "sku"),
    "mpn": "mpn",
}
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
# What a shop adds to a name for a while.
_PASSING = re.compile(
    r"-?\d+ ?%|\b(?:sale|new|now|off|offer|deal|clearance|special|bestseller|sold out|(?:out of"
    r"|back in|in) stock"
    r"|pre-?order|free shipping|black friday|last chance|buy|online|the|an?|and|with|neu|angebot|kaufen"
    r"|soldes|promo"
    r"|nouveau|oferta|nuevo|offerta)\b"
)
# With one of these more or less, it is a sibling, a part or a search for the product.
_DISTINCT = frozenset(
    """pro mini max plus lite ultra xl xs ii iii iv junior kids refurbished used renewed replacement spare
    refill sample accessory cover case ersatz gebraucht search results find found sorry""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Identity:
    """It is stored, so a field keeps its name."""

    title: str = ""
    heading: str = ""
    name: str = ""  # The product's, as its markup declares it.
    ids: tuple[str, ...] = ()  # Each as `kind:value`.
    address: str = ""
    guise: Guise | None = None
    is_withdrawn: bool = False

    @property
    def label(self) -> str:
        return self.heading or self.name or self.title


class Likeness(Enum):
    SAME = auto()
    UNSURE = auto()  # Its name or its identifiers have changed, and the other has not.
    DOUBTFUL = auto()  # Words of its name have given way to others, or are lost with its address.
    OTHER = auto()


def identity_of(page: Page, asked: str) -> Identity:
    if not isinstance(page, HtmlPage):
        return Identity()
    subject = subject_of(page.root, page.url)
    product = _declared_product(page.root, subject)
    links = (link.get("href", "") for link in page.root.iter("link") if link.get("rel") == "canonical")
    address = urlsplit(absolute(page.url, next(links, "")) or page.url)
    is_named = subject.heading is not None and not _is_logo(subject.heading, page.url)
    heading = markup.short_text(subject.heading) if is_named and subject.heading is not None else ""
    sells = any(text(offer, "price", "lowprice") for offer in nodes(product.get("offers")))
    # Some shops call their last few discontinued.
    is_gone = is_withdrawn(subject.heading) and not (sells and page.offer and page.stock is Stock.IN)
    return Identity(
        title=storable(page.title[:MAX_NAME]),
        heading=storable(heading[:MAX_NAME]),
        name=storable(text(product, "name")[:MAX_NAME]),
        ids=_ids(product) or _ids(_microdata_around(subject.heading)),
        address=storable(address.path.rstrip("/")[:500]),
        guise=guise_of(page, subject.heading, asked, sells=sells),
        is_withdrawn=is_gone,
    )


def _is_logo(heading: Element, url: str) -> bool:
    links = (*islice(heading.iter("a"), 1), *heading.iterancestors("a"))
    is_home = any(link.get("href") in ("/", absolute(url, "/")) for link in links)
    return is_home or any(box.get("role") == "banner" for box in heading.iterancestors())


def _declared_product(root: Element, subject: Subject) -> Node:
    found = structured_data.json_ld(root)
    found += [child for node in found for key in ("@graph", "mainentity") for child in nodes(node.get(key))]
    products = [node for node in found if "offers" in node or term(text(node, "@type")).startswith("product")]
    ranked = [(subject.likeness(text(node, "name"), text(node, "url")), node) for node in products[:200]]
    likeness, best = max(ranked, key=lambda pair: pair[0], default=(0, {}))
    # Markup that the page's own words don't bear out is another product's, or is left over.
    return best if likeness >= 0.3 else {}


def _microdata_around(heading: Element | None) -> Node:
    scopes = () if heading is None else heading.iterancestors()
    scope = next((box for box in scopes if term(box.get("itemtype", "")) == "product"), None)
    if scope is None:
        return {}
    own: Node = {}
    for tag in scope.iterfind(".//*[@itemprop]"):
        if (name := tag.get("itemprop", "").lower()) in _ID_KINDS:
            holders = (box for box in tag.iterancestors() if term(box.get("itemtype", "")) == "product")
            if next(holders) is scope:
                own.setdefault(name, tag.get("content") or markup.short_text(tag))
    return own


def _ids(product: Node) -> tuple[str, ...]:
    holders = [product, *nodes(product.get("offers")), *nodes(product.get("hasvariant"))][:MAX_IDS]
    values = (
        (kind, fold(text(node, key))) for node in holders for key, kind in _ID_KINDS.items() if key in node
    )
    bare = ((kind, re.sub(r"[\W_]", "", value).lstrip("0")[:40]) for kind, value in values)
    return tuple(
        sorted({f"{kind}:{value}" for kind, value in bare if value not in ("", "na", "none", "null")})
    )


def likeness(known: Identity, now: Identity) -> Likeness:
    """Returns whether the page is still about the product that it was."""
    was, is_now = map(_words, _comparable_names(known, now))
    lost, gained = _missing(was, is_now), _missing(is_now, was)
    kept = len(was) - len(lost)
    if {*known.ids} & {*now.ids}:
        return Likeness.SAME if kept else Likeness.DOUBTFUL
    differing = {one.partition(":")[0] for one in known.ids} & {one.partition(":")[0] for one in now.ids}
    if "gtin" in differing or (not (known.name and now.name) and _titles_differ(known.title, now.title)):
        return Likeness.OTHER
    if not (lost or gained) or not was:
        return Likeness.UNSURE if known.ids or (known.name and not now.name) else Likeness.SAME
    if differing or (known.ids and not now.ids) or _DISTINCT & (lost | gained) or not kept:
        return Likeness.OTHER
    if not (lost and gained):
        if 3 * kept < max(len(was), len(is_now)):
            return Likeness.OTHER
        return Likeness.DOUBTFUL if lost and known.address != now.address else Likeness.UNSURE
    renumbered = all(any(word[0].isdigit() for word in words) for words in (lost, gained))
    is_close = 2 * kept / (len(was) + len(is_now)) >= 0.75
    return (
        Likeness.DOUBTFUL if is_close and not renumbered and known.address == now.address else Likeness.OTHER
    )


def _comparable_names(known: Identity, now: Identity) -> tuple[str, str]:
    if known.name and now.name:
        return known.name, now.name
    if (known.heading or known.name) and (now.heading or now.name):
        return known.heading or known.name, now.heading or now.name
    return (
        _own_parts(known.title, now.title)
        if all(_own_parts(known.title, now.title))
        else (known.title, now.title)
    )


def _own_parts(first: str, second: str) -> tuple[str, str]:
    """Returns two titles less the parts that they share, such as the shop's name."""
    one, other = title_parts(first), title_parts(second)
    return " ".join(part for part in one if part not in other), " ".join(
        part for part in other if part not in one
    )


def _titles_differ(known: str, now: str) -> bool:
    """Says whether the titles share only the shop's name, which a heading that stays may be too."""
    was, is_now = map(_words, _own_parts(known, now))
    first = title_parts(known)[:1]
    return bool(was and is_now) and first != title_parts(now)[:1] and _missing(was, is_now) == was


def _words(name: str) -> set[str]:
    name = plain(name)
    for money in reversed(list(find_money(name))):
        name = f"{name[: money.start]} {name[money.end :]}"
    return {word.replace(",", ".") for word in _WORD.findall(_PASSING.sub(" ", fold(name).replace("'", "")))}


def _missing(words: set[str], others: set[str]) -> set[str]:
    """Returns the words that aren't among the others, even respelt, split or joined."""
    joined = {first + second for first in others for second in others}
    return {
        word
        for word in words - others
        if word[0].isdigit()
        or not (
            word in joined
            or get_close_matches(word, others, 1, 0.8)
            or any(word + part in others or part + word in others for part in words)
        )
    }
