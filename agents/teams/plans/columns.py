"""The columns that a plan proposes for a listing."""

import re

from agents.web.listings.declared import WRAPPERS
from agents.web.listings.entry import Listing
from workspace.text import name_key

MOST = 8
KEPT = ("status", "currency", "row", "version", "fit", "score", "wanted", "interest", "like")
_NAMES = {
    "m²": "size",
    "ft²": "size",
    "sqft": "size",
    "zimmer": "rooms",
    "room": "rooms",
    "bedroom": "bedrooms",
    "km": "distance",
}
_NAMELESS = re.compile(r"(?:[abipu]|h\d|li|t[dh]|d[dt]|em|span|div|font|small|strong)(?:\..*)?")


def proposed(listing: Listing, subject: str) -> dict[str, str]:
    """Returns each column's name with its field. A name is a word or two, since it may be the page's."""
    columns = {"title": "title"}
    if any(entry.url for entry in listing.entries):
        columns["url"] = "url"
    if any(entry.price is not None for entry in listing.entries):
        columns[{"flats": "rent", "jobs": "salary"}.get(subject, "price")] = "price"
    for key in listing.repeating():
        bare = key.partition(" ")[0] if re.search(r" \d+$", key) else key
        words = re.findall(r"[^\W\d_]{2,15}", bare)
        if words[1:] and words[0] in WRAPPERS:
            del words[0]
        is_element = bare.startswith(("time.", "button.", "address."))
        name = _NAMES.get(bare) or " ".join(words[-1:] if key.startswith(".") else words[: 2 - is_element])
        if _NAMELESS.fullmatch(bare) or not name:
            name = "details" if key == bare else ""
        if name and len(columns) < MOST:
            names = (name, *(f"{name} {n}" for n in range(2, MOST + 2)))
            columns[next(one for one in names if name_key(one) not in (*columns, *KEPT))] = key
    return columns
