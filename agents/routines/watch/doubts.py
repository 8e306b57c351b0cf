"""Why a page that could be fetched is not believed. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from agents.drivers.driver import Call
from agents.routines.watch.memory import Price
from agents.web.guises import Guise
from agents.web.identity import Identity, Likeness, likeness
from agents.web.sighting import Sighting
from workspace.text import shorten

JUMP = 9  # Tenfold, even if the price has moved a little too.
JUMP_IF_UNSURE = 2  # With a name that has changed a little, this is a part or a bundle.
JUMP_IF_DOUBTFUL = Decimal("1.2")


@dataclass
class Doubt(Exception):
    """Ends the check of a row as a failure. `title` has `{}` for the row's name."""

    reason: str
    title: str = "Can't read {}"
    matter: str = ""
    tell_at: int = 0
    remark: str = ""  # For the run's summary, in place of the name and the reason.
    calls: Sequence[Call] = ()  # What is to be written all the same.


def new_guise(known: Identity | None, now: Identity) -> Guise | None:
    """Returns what the page has turned into, unless the owner has accepted that."""
    return now.guise if known is None or now.guise != known.guise else None


def is_gone(known: Identity | None, now: Identity) -> bool:
    # Some pages always hold those words, for a script to reveal.
    return new_guise(known, now) is Guise.GONE or bool(known and now.is_withdrawn and not known.is_withdrawn)


def is_another(known: Identity | None, now: Identity, was: Price | None, price: Price | None) -> bool:
    found = likeness(known, now) if known else Likeness.SAME
    if found is Likeness.DOUBTFUL:
        return bool(was and not price) or _differ(was, price, JUMP_IF_DOUBTFUL)
    return found is Likeness.OTHER or (found is Likeness.UNSURE and _differ(was, price, JUMP_IF_UNSURE))


def is_no_price(was: Price | None, seen: Sighting) -> bool:
    """Says whether a selected part that held a price now holds a zero, or a number among words."""
    offer = seen.pricing.offer
    if not (was and was.currency and offer) or offer.currency:
        return False
    return not offer.price or any(map(str.isalpha, seen.text))


def jumps(was: Price | None, now: Price) -> bool:
    """Says whether the price has changed tenfold, or is in another currency."""
    if was and was.currency and now.currency and was.currency != now.currency:
        return True
    return _differ(was, now, JUMP)


def _differ(first: Price | None, second: Price | None, factor: int | Decimal) -> bool:
    if not (first and second) or first.number == second.number:
        return False
    low, high = sorted((first.number, second.number))
    return high >= low * factor


def looks_like(now: Identity, guise: Guise | None) -> str:
    named = f": “{shorten(now.label, 120)}”" if now.label else ""
    return f"The address now shows {guise or 'something else'}{named}."
