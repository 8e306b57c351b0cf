"""What an element's tag, class and style say about the text inside it."""

import re
from enum import IntFlag, auto
from functools import lru_cache

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers import vocabulary


class Mark(IntFlag):
    PRICE = auto()
    CURRENT = auto()
    FORMER = auto()
    CENTS = auto()
    NOT_THE_PRICE = auto()
    STRUCK = auto()
    HIDDEN = auto()
    ASIDE = auto()
    LINK = auto()
    OPTION = auto()
    DISABLED = auto()
    NET = auto()
    STOCK = auto()
    CART = auto()
    MEMBERS = auto()


NO_MARK = Mark(0)
# These hold for all that an element contains. The rest fade after a few levels.
_INHERITED = Mark.STRUCK | Mark.HIDDEN | Mark.LINK | Mark.OPTION | Mark.DISABLED
_FADE_LEVELS = 3
_BY_TAG = {
    **dict.fromkeys(("del", "s", "strike"), Mark.STRUCK),
    **dict.fromkeys(("nav", "footer"), Mark.ASIDE),
    **dict.fromkeys(("sup", "small"), Mark.CENTS),
    "ins": Mark.CURRENT,
    "option": Mark.OPTION,
}
_BY_CLASS = {
    Mark.PRICE: vocabulary.PRICE_CLASS,
    Mark.CURRENT: vocabulary.CURRENT_CLASS,
    Mark.FORMER: vocabulary.FORMER_CLASS,
    Mark.CENTS: vocabulary.CENTS_CLASS,
    Mark.NOT_THE_PRICE: vocabulary.NOT_THE_PRICE_CLASS,
    Mark.STRUCK: vocabulary.STRUCK_CLASS,
    Mark.ASIDE: vocabulary.ASIDE_CLASS,
    Mark.CART: vocabulary.CART_CLASS,
    Mark.MEMBERS: vocabulary.MEMBERS_CLASS,
    Mark.DISABLED: vocabulary.DISABLED_CLASS,
    Mark.NET: vocabulary.NET_CLASS,
    Mark.STOCK: vocabulary.STOCK_CLASS,
}
_ANY_CLASS = re.compile("|".join(pattern.pattern for pattern in _BY_CLASS.values()))
_NAMING_ATTRIBUTES = frozenset({"class", "id", "data-testid", "data-test", "data-qa", "data-price-type"})
_ONE_CLASS = re.compile(r"\.([\w-]+)")
_BUY_BOX = re.compile(r"add[-_]?to[-_]?(?:cart|basket|bag)$", re.I)
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)(?:\?|$)", re.I)
_SHOWN_WHEN_WIDE = re.compile(r"(?:md|lg|xl)[:-](?:block|flex|inline)")

Context = tuple[Mark, tuple[Mark, ...]]
"""The marks in force inside an element, and the own marks of it and its nearest ancestors."""
OUTERMOST: Context = NO_MARK, ()


def struck_classes(root: Element) -> frozenset[str]:
    """Returns the classes that the page's own style sheets strike through, wherever they stand."""
    sheets = (style.text or "" for style in root.iter("style"))
    rules = (rule for sheet in sheets if "line-through" in sheet for rule in sheet.split("}"))
    selectors = (rule.rpartition("{")[0] for rule in rules if "line-through" in rule.rpartition("{")[2])
    found = (_ONE_CLASS.fullmatch(one.strip()) for group in selectors for one in group.split(","))
    return frozenset(match[1] for match in found if match)


def own_marks(element: Element, struck: frozenset[str]) -> Mark:
    marks = _BY_TAG.get(element.tag, NO_MARK)
    for name, value in element.items():
        if name in _NAMING_ATTRIBUTES:
            found = _named_marks(value[:300])
            if struck and name == "class" and not struck.isdisjoint(value.split()):
                found |= Mark.STRUCK
        elif name in ("style", "hidden"):
            line = Mark.STRUCK if "line-through" in value else NO_MARK
            found = Mark.HIDDEN if markup.is_hidden(element) else line
        elif str(name).endswith("-strike") and value != "false":
            found = Mark.STRUCK
        elif name == "href":
            found = Mark.LINK if leads_away(element) else NO_MARK
        elif name == "disabled" or (name, value) == ("aria-disabled", "true"):
            found = Mark.DISABLED
        else:
            continue
        if found:
            marks |= found
    # The buy box may well have the class of a basket's summary.
    return marks & ~Mark.ASIDE if Mark.ASIDE in marks and _BUY_BOX.match(element.get("id", "")) else marks


@lru_cache(maxsize=4096)
def inside(outer: Context, own: Mark) -> Context:
    recent = (own, *outer[1][: _FADE_LEVELS - 1])
    marks = outer[0] & _INHERITED | own
    for each in recent[1:]:
        marks |= each & ~Mark.CENTS
    # For `price-old` within `price--sale`, the nearer name tells.
    nearest = next((each for each in recent if each & (Mark.CURRENT | Mark.FORMER)), NO_MARK)
    return marks & ~(Mark.CURRENT if Mark.FORMER in nearest else Mark.FORMER), recent


def leads_away(element: Element) -> bool:
    href = element.get("href", "") if element.tag == "a" else ""
    return bool(href) and not href.startswith(("#", "javascript:")) and not _PICTURE.search(href[-200:])


@lru_cache(maxsize=4096)
def _named_marks(names: str) -> Mark:
    is_hidden = vocabulary.HIDDEN_CLASS.search(names) and not _SHOWN_WHEN_WIDE.search(names)
    marks = Mark.HIDDEN if is_hidden else NO_MARK
    for found in filter(None, map(_class_marks, names.split())):
        marks |= found
    return marks


@lru_cache(maxsize=4096)
def _class_marks(name: str) -> Mark:
    spaced = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    # `has-related` says what else is there, and `add-to-cart-summary` is the buy box.
    spaced = re.sub(r"add to (?:cart|basket)", "", spaced)
    tells_of_others = spaced.startswith(("has ", "with ", "no ", "product cat ", "product tag "))
    if tells_of_others or not _ANY_CLASS.search(spaced):
        return NO_MARK
    return Mark(sum(mark for mark, pattern in _BY_CLASS.items() if pattern.search(spaced)))
