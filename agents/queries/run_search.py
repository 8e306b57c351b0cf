"""What the timeline's search box may name besides words: a run's number, and a day."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import timezone

from workspace import clock
from workspace.errors import Refused
from workspace.transfer.spellings import date_meanings

_NUMBER = re.compile(r"(run\s*#?|#)?\s*(\d{1,15})", re.IGNORECASE)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LONGEST_DATE = 3  # In words.


@dataclass(frozen=True)
class Search:
    words: list[str]
    number: int | None = None
    day: date | None = None


def parse(text: str) -> Search:
    """Reads `run 12`, `#12`, or words with a date among them. A bare number may also be a word."""
    if found := _NUMBER.fullmatch(text.strip()):
        return Search([] if found[1] else [found[2]], number=int(found[2]))
    words = text.split()
    for length in range(_LONGEST_DATE, 0, -1):
        for at in range(len(words) - length + 1):
            if day := _day(" ".join(words[at : at + length])):
                return Search(words[:at] + words[at + length :], day=day)
    return Search(words)


def _day(text: str) -> date | None:
    today = timezone.localdate(clock.now())
    if text.lower() in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[text.lower()])
    if len(meanings := date_meanings(text)) > 1:
        raise Refused(f"“{text}” could be {' or '.join(meanings.values())}. Write it like one of those.")
    for meaning in meanings.values():
        return date.fromisoformat(meaning[:10])
    # Without a year, `5 Jun` is the latest one. A figure such as 5.6 is no date.
    years = (today.year, today.year - 1) if re.search("[a-z]{3}", text, re.IGNORECASE) else ()
    days = (date.fromisoformat(day) for year in years for day in date_meanings(f"{text} {year}").values())
    return next((day for day in days if day <= today), None)
