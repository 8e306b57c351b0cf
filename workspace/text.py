"""How text is cleaned and compared."""

import json
import re
import unicodedata
from collections.abc import Container
from itertools import chain, count

from django.template.defaultfilters import pluralize

from workspace.errors import Refused

MAX_NAME = 200

# PostgreSQL can't store NUL, and UTF-8 can't hold half a surrogate pair. JSON can spell both.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_JSON_ESCAPE = re.compile(r"\\(u0000|.)")


def storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def storable_json(text: str) -> str:
    """Makes JSON storable. It must be written without `ensure_ascii`, so only a NUL hides in an escape."""
    if "\\u0000" in text:
        text = _JSON_ESCAPE.sub(lambda found: "\0" if found[1] == "u0000" else found[0], text)
    return storable(text)


def as_text(value: str | float | bool) -> str:
    """Returns a cell's value as it is shown."""
    return value if isinstance(value, str) else json.dumps(value)


def one_line(text: str) -> str:
    return " ".join(text.split())


def printable(text: str) -> str:
    """Returns text as one line for a terminal, with no control character to move the cursor or hide text."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def fold(text: str) -> str:
    """Returns the form in which two texts compare equal whatever their letter case and spacing."""
    if text.isascii() and "\0" not in text:
        return " ".join(text.lower().split())
    return one_line(unicodedata.normalize("NFKC", storable(text)).casefold())


def name_key(name: str) -> str:
    """Returns what identifies a name: `Reading list` and `reading_list` are the same table."""
    return one_line(fold(name).replace("_", " "))


def free_name(name: str, taken: Container[str]) -> str:
    """Returns the name or, if its key is taken, the first of `name 2`, `name 3` and so on that is free."""
    numbered = (f"{name[: MAX_NAME - 8]} {number}" for number in count(2))
    return next(free for free in chain([name], numbered) if name_key(free) not in taken)


def names_in(text: str, name: str) -> bool:
    """Says whether `text` holds the whole of `name`, and not as part of a longer one such as `old_name`."""
    words = "[ _]".join(map(re.escape, name_key(name).split()))
    return bool(words) and re.search(rf"(?<![\w-]){words}(?![\w-])", fold(text)) is not None


def checked_text(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise Refused(f"{what} holds at most {limit:,} characters, and this one has {len(text):,}.")
    return storable(text)


def checked_name(name: str, what: str, limit: int = MAX_NAME) -> str:
    name = checked_text(one_line(name), what, limit)
    if not name_key(name):
        raise Refused(f"{what} can't be empty.")
    return name


def counted(count: int, noun: str) -> str:
    if noun.endswith("y") and noun[-2] not in "aeou":
        return f"{count:,} {noun[:-1]}{pluralize(count, 'y,ies')}"
    return f"{count:,} {noun}{pluralize(count)}"
