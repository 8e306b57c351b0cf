"""The dates of a feed's items, which seldom keep to RFC 822 or ISO 8601."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from workspace.text import fold
from workspace.values.dates import DAY, date_in
from workspace.values.reading import DATE, DAY_FIRST, MONTH_FIRST, Reading

# Of the names that several zones share, these are RFC 822's, or else the one that most feeds mean.
_ZONES = {
    name: offset
    for offset, names in {
        "-1000": "hst",
        "-0900": "akst",
        "-0800": "pst akdt",
        "-0700": "mst pdt",
        "-0600": "cst mdt",
        "-0500": "est cdt",
        "-0400": "edt ast",
        "-0300": "adt brt art",
        "+0000": "ut wet",
        "+0100": "cet mez bst west wat",
        "+0200": "cest mesz eet sast cat",
        "+0300": "eest msk trt eat",
        "+0500": "pkt",
        "+0530": "ist",
        "+0700": "ict wib",
        "+0800": "sgt hkt awst pht",
        "+0900": "jst kst",
        "+1000": "aest",
        "+1100": "aedt",
        "+1200": "nzst",
        "+1300": "nzdt",
    }.items()
    for name in names.split()
}
_BEFORE_TIME = re.compile(r",? (?:[-–|@]|um|à|a las|alle|às|om) (?=\d\d?[:h]\d\d)")
_SECOND_ZONE = re.compile(r" \(.*\)$|(?<=[+-]\d{4}) [a-z]+$")


def moments(texts: Sequence[str], language: str = "") -> list[datetime | None]:
    """Returns each date in UTC, or None. `03/04/2026` is settled by the others, then by the language."""
    order = MONTH_FIRST if language.lower() in ("", "en", "en-us") else DAY_FIRST
    tidied = [_tidied(text[:100]) for text in texts]
    days = (date_in(day[0], Reading()) for text in tidied if (day := re.search(r"\d\d?/\d\d?/\d{4}", text)))
    reading = Reading(shown=frozenset((one.unit, one.shows) for one in days if one), order=order)
    return [_moment(text, reading) for text in tidied]


def _tidied(text: str) -> str:
    text = _BEFORE_TIME.sub(" ", _SECOND_ZONE.sub("", fold(text)))
    start, _, last = re.sub(r"(?<= \d\d)h(?=\d\d\b)", ":", text).rpartition(" ")
    return f"{start} {_ZONES.get(last, last)}".strip()


def _moment(text: str, reading: Reading) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).astimezone(UTC)
    found = date_in(text, reading)
    if found and found.number and found.unit == DATE:
        return datetime(1, 1, 1, tzinfo=UTC) + timedelta(seconds=found.number - DAY)
    return None
