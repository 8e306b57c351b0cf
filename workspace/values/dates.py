"""Dates and times in the common spellings, and counted from now."""

import calendar
import re
from datetime import date, datetime, time, timedelta, timezone
from functools import cache

from workspace.text import fold
from workspace.values.reading import DATE, DAY_FIRST, MONTH_FIRST, TIME, UNSETTLED, Meaning, Reading

DAY = 86_400
_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: at for at, name in enumerate(_ENGLISH.split(), 1) for length in (3, 4, 9)}
_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "tr", "ru")
_NAME, _NTH = r"(?P<name>[^\W\d_]{3,12})\.?", r"(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?|uhr|h)?"
)
_ZONE = r"(?: ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?))?"
_DAYS = (
    r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    rf"(?P<one>\d\d?)(?P<gap>[-/]|\. ?)(?P<other>\d\d?)(?P=gap){_YEAR}",
    rf"(?P<day>\d\d?){_NTH}[ /-]?(?:de |of )?{_NAME},?[ /-]?(?:de )?{_YEAR}",
    rf"{_NAME} (?P<day>\d\d?){_NTH},? {_YEAR}",
)
_DATES = [
    re.compile(rf"(?:[^\W\d_]{{2,10}}\.?,? )??{day}(?:(?:t|,? (?:at )?){_CLOCK}{_ZONE})?") for day in _DAYS
]
_DATES += [re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)"), re.compile(rf"{_NAME} (?P<year>\d{{4}})")]
_TIME = re.compile(_CLOCK)
_STEP = r"(?P<count>\d{1,5}) ?(?P<step>min(?:ute)?|h(?:our)?|d(?:ay)?|w(?:eek)?|mo(?:nth)?|y(?:ear)?)s?"
_RELATIVE = (
    re.compile(rf"(?P<base>now|today|tomorrow|yesterday)(?: ?(?P<sign>[+-]) ?{_STEP})?"),
    re.compile(rf"{_STEP} (?P<sign>ago)"),
    re.compile(rf"in {_STEP}"),
)
_STEP_SECONDS = {"mi": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


def date_in(text: str, reading: Reading) -> Meaning | None:
    """Reads a folded text as a date, with or without a time, or as a time of day."""
    if clock := _TIME.fullmatch(text):
        seconds = _seconds(clock.groupdict())
        return None if seconds is None else Meaning(seconds, TIME, span=1 if clock["second"] else 60)
    match = next(filter(None, (shape.fullmatch(text) for shape in _DATES)), None)
    if not match:
        return None
    parts, shows = match.groupdict(), ""
    days = _days(parts)
    if not days or (seconds := _seconds(parts)) is None:
        return None
    if len(set(days.values())) == 2:
        day, shows = days[order_of(parts["gap"], reading)], UNSETTLED
    else:
        order, day = days.popitem()
        shows = "" if days else order
    moment = datetime.combine(day, time()) + timedelta(seconds=seconds)
    if parts.get("zone"):
        moment, shows = moment.replace(tzinfo=_zone(parts["zone"])).astimezone(reading.zone), UNSETTLED
    if parts.get("hour"):
        return Meaning(_as_number(moment), DATE, shows, 1 if parts["second"] else 60)
    whole_month = calendar.monthrange(day.year, day.month)[1]
    return Meaning(_as_number(moment), DATE, shows, DAY * (1 if "hour" in parts else whole_month))


def order_of(gap: str, reading: Reading) -> str:
    """Returns the order by which to read a date such as `01/02/2026`, which has this separator."""
    if reading.chosen in (DAY_FIRST, MONTH_FIRST):
        return reading.chosen
    shown = {shows for _, shows in reading.shown} & {DAY_FIRST, MONTH_FIRST}
    return shown.pop() if len(shown) == 1 else DAY_FIRST if "." in gap else reading.order


def relative_date(text: str, now: datetime) -> Meaning | None:
    """Reads `today+7d`, `now-2h`, `3 days ago` or `in 2 weeks`. Give `now` in the owner's zone."""
    match = next(filter(None, (shape.fullmatch(text) for shape in _RELATIVE)), None)
    if not match:
        return None
    parts = match.groupdict()
    step, count = (
        parts["step"] or "d",
        int(parts["count"] or 0) * (-1 if parts.get("sign") in ("-", "ago") else 1),
    )
    day = now.date() + timedelta(days={"tomorrow": 1, "yesterday": -1}.get(parts.get("base", ""), 0))
    if step.startswith(("mo", "y")):
        year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if step[0] == "y" else 1), 12)
        if not 1 <= year <= 9999:
            return None
        day, count = date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1])), 0
    seconds = _STEP_SECONDS.get(step[:2]) or _STEP_SECONDS.get(step[0], DAY)
    start = day.toordinal() * DAY + count * seconds
    if parts.get("base") == "now" or ("base" not in parts and seconds < DAY):
        return Meaning(start + now.hour * 3600 + now.minute * 60, DATE, span=60)
    return Meaning(start, DATE, span=DAY if seconds >= DAY else 60)


def in_words(number: float, unit: str) -> str:
    """Returns a date or a time as ISO 8601 has it."""
    days, seconds = divmod(int(number), DAY)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    return clock if unit == TIME else f"{date.fromordinal(days)}{f' {clock}' if seconds else ''}"


def _as_number(moment: datetime) -> float:
    return moment.toordinal() * DAY + moment.hour * 3600 + moment.minute * 60 + moment.second


def _days(parts: dict[str, str]) -> dict[str, date]:
    """Returns the days that the parts can mean, by the order that each takes."""
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # As POSIX has it.
    if "one" in parts:
        one, other = int(parts["one"]), int(parts["other"])
        orders = {DAY_FIRST: (other, one), MONTH_FIRST: (one, other)}
    else:
        name = parts.get("name")
        month = (_MONTHS.get(name) or _foreign_months().get(name, 0)) if name else int(parts["month"])
        orders = {"": (month, int(parts.get("day", 1)))}
    return {
        order: date(year, month, day)
        for order, (month, day) in orders.items()
        if 1000 <= year <= 3000 and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
    }


def _seconds(parts: dict[str, str]) -> int | None:
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if parts.get("half") else 23) or minute > 59 or second > 59:
        return None
    hour = hour % 12 + 12 * (parts["half"] == "p") if parts.get("half") else hour
    return hour * 3600 + minute * 60 + second


def _zone(text: str) -> timezone:
    offset = re.search(r"([+-])(\d\d?):?(\d\d)?$", text)
    minutes = min(int(offset[2]) * 60 + int(offset[3] or 0), 1439) * int(f"{offset[1]}1") if offset else 0
    return timezone(timedelta(minutes=minutes))


@cache
def _foreign_months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        fold(name).rstrip("."): number
        for language in reversed(_LANGUAGES)
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }
