"""What a watch needs of a page. It is small, so that the page itself can be let go at once."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

from agents.web.identity import Identity, identity_of
from agents.web.offers.offer import Pricing, Stock
from agents.web.page import Page
from agents.web.page_content import content_of
from agents.web.pointing import selector_for_number
from agents.web.selection import NotSelected, offer_of, select


@dataclass(frozen=True)
class Sighting:
    identity: Identity
    pricing: Pricing = field(default_factory=Pricing)
    stock: Stock | None = None  # What the page says, even without a price.
    text: str = ""  # To compare or, where the selected part holds no number, to keep.
    problem: str = ""  # With the selector.
    taught: str | None = None  # The selector that reads the typed price. Empty if that needs none.
    former_text: str = ""  # As 0.1.0 kept it.


def price_sighting(page: Page, asked: str, what: str, typed: Decimal | None = None) -> Sighting:
    """Reads the price, by the selector if there is one, or else wherever the page shows the typed one."""
    plain = Sighting(identity_of(page, asked), page.pricing, page.stock)
    seen = _selected(page, plain, what)
    if typed is None:
        return seen
    if seen.pricing.offer and seen.pricing.offer.price == typed:
        return replace(seen, taught=what)
    own = [one.price for one in ((page.offer,) if page.offer else page.candidates)]
    taught = "" if own.count(typed) == 1 else selector_for_number(page, typed)
    return seen if taught is None else replace(_selected(page, plain, taught), taught=taught)


def _selected(page: Page, plain: Sighting, what: str) -> Sighting:
    if not what:
        return plain
    try:
        selection = select(page, what)
    except NotSelected as error:
        return replace(plain, pricing=Pricing(), problem=str(error))
    is_sold_out = page.stock is Stock.OUT and not (page.offer or page.candidates)
    if is_sold_out and selection.is_later and selection.figure and selection.figure.sign:
        return replace(plain, text=selection.text)  # Its own part is empty, and this is a suggestion's.
    return replace(
        plain, pricing=Pricing(offer_of(page, selection)), text=selection.text, problem=selection.doubt
    )


def change_sighting(page: Page, asked: str, what: str) -> Sighting:
    identity = identity_of(page, asked)
    try:
        return Sighting(identity, text=select(page, what).text if what else content_of(page))
    except NotSelected as error:
        return Sighting(identity, problem=str(error))
