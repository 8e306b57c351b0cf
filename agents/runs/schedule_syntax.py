"""When a schedule fires. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from workspace.errors import Refused
from workspace.text import fold

SHORTEST = timedelta(minutes=5)
LONGEST = timedelta(days=366)
EXAMPLES = "30m, 2h, daily 09:00, weekdays 9am, mon,thu 16:00, or five cron fields"

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(
    r"(\d{1,7}(?:[.,]\d+)?) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)
_WORD_SPANS = {"hourly": "1h", "hour": "1h", "minute": "1m"}
_TIME = re.compile(r"(?<![\d:.])(\d{1,2})(?:[:.h](\d\d)(?::00)?)?(?: ?([ap])\.?m\b\.?)?(?![\d:])")
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_GROUPS = {
    **dict.fromkeys(("daily", "day", "everyday"), "*"),
    **dict.fromkeys(("weekday", "weekdays"), "1-5"),
    **dict.fromkeys(("weekend", "weekends"), "0,6"),
}
_FILLERS = ("every", "each", "on", "at", "and", "weekly")
_CRON_START = re.compile(r"[\d*][\d*/,-]* [\d*][\d*/,-]* [\d*l?]")


@dataclass(frozen=True)
class Timing:
    """Either a span of real time between runs, or times on the owner's wall clock."""

    span: timedelta | None = None
    crons: tuple[str, ...] = ()

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        """Returns the first time after `moment`, in UTC."""
        moment = moment.astimezone(UTC)
        if self.span:
            return moment + self.span
        # Inside the hour that autumn repeats, cronsim may offer a time that has passed.
        firsts = (next((t for t in _times(cron, moment, zone) if t > moment), None) for cron in self.crons)
        if found := [time for time in firsts if time]:
            return min(found)
        raise Refused("That schedule never fires.")

    def upcoming(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        while True:
            moment = self.after(moment, zone)
            yield moment.astimezone(zone)


def parse(when: str) -> Timing:
    text = fold(when[:300])
    span = _span(text)
    timing = Timing(span) if span is not None else Timing(crons=_cron(text) or _calendar(text))
    if span is not None and span > LONGEST:
        raise Refused("Runs can be at most a year apart.")
    if (span if span is not None else _closest(timing)) < SHORTEST:
        raise Refused("Runs must be at least 5 minutes apart.")
    return timing


def _times(cron: str, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
    return (time.astimezone(UTC) for time in CronSim(cron, moment.astimezone(zone)))


def _unreadable(text: str) -> Refused:
    return Refused(f"“{text}” is not a schedule. Write it like {EXAMPLES}.")


def _span(text: str) -> timedelta | None:
    text = text.removeprefix("every ")
    text = _WORD_SPANS.get(text, text)
    if not text or _SPAN.sub("", text):
        return None
    spans = (timedelta(**{_UNITS[unit[0]]: float(n.replace(",", "."))}) for n, unit in _SPAN.findall(text))
    return sum(spans, timedelta())


def _cron(text: str) -> tuple[str, ...]:
    if not _CRON_START.match(text):
        return ()
    if len(text.split()) != 5:
        raise Refused("A cron schedule has five fields: minute, hour, day, month and weekday.")
    try:
        CronSim(text, datetime.now(UTC))
    except (CronSimError, ValueError) as error:
        raise Refused(f"“{text}” is not a valid cron schedule: {str(error).lower()}.") from error
    return (text,)


def _calendar(text: str) -> tuple[str, ...]:
    spelled = re.sub(r"\b(?:12 )?noon\b", "12:00", text).replace("midnight", "0:00")
    words = re.split(r"[\s,;/&+@.]+", re.sub(r" ?(?:-|–|\bto\b) ?", "-", _TIME.sub(" ", spelled)))
    days = [_weekdays(word, text) for word in words if word and word not in _FILLERS]
    times = sorted({_time(found, text) for found in _TIME.finditer(spelled)})
    if days and not times:
        raise Refused(f"Give “{text}” a time of day, as in “{text} 09:00”.")
    # In `every 2 weekdays 9:00` the 2 is a count, and must not pass for two o'clock.
    if not days or re.search(r"\b(?:every|each) \d", text):
        raise _unreadable(text)
    weekdays = "*" if "*" in days else ",".join(days)
    return tuple(f"{minute} {hour} * * {weekdays}" for hour, minute in times)


def _weekdays(word: str, text: str) -> str:
    def number(name: str) -> int:
        found = [n for n, day in enumerate(_DAYS) if len(name) > 1 and f"{day}s".startswith(name)]
        if not found:
            raise _unreadable(text)
        return found[0]

    if word in _GROUPS:
        return _GROUPS[word]
    first, dash, last = word.partition("-")
    start, end = number(first), number(last if dash else first)
    return ",".join(str((start + offset) % 7) for offset in range((end - start) % 7 + 1))


def _time(found: re.Match[str], text: str) -> tuple[int, int]:
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if minute > 59 or hour > 23 or (half and not 1 <= hour <= 12):
        raise Refused(f"“{found[0]}” in “{text}” is not a time of day.")
    return (hour % 12 + 12 * (half == "p") if half else hour), minute


def _closest(timing: Timing) -> timedelta:
    """Returns the shortest gap between runs. 600 of them span two days even at the fastest pace allowed."""
    times = list(islice(timing.upcoming(datetime(2024, 1, 1, tzinfo=UTC), UTC), 2))
    if sum(len(s.minutes) * len(s.hours) for s in (CronSim(c, times[0]) for c in timing.crons)) > 1:
        until = times[0] + 2 * LONGEST
        for time in islice(timing.upcoming(times[-1], UTC), 600):
            times.append(time)
            if time > until:
                break
    return min(later - earlier for earlier, later in pairwise(times))
