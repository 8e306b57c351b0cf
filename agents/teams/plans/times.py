"""The schedule that an English sentence asks for. Pure."""

import re
from collections.abc import Iterator

from workspace.values.meaning import meaning
from workspace.values.reading import currencies_of

_COUNTS = {"once": 1, "twice": 2, "other": 2, "couple of": 2, "few": 3} | {
    word: at
    for at, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)  # noqa: SIM905
}
_COUNT = rf"\d{{1,4}}|{'|'.join(_COUNTS)}"
_SPAN = re.compile(
    rf"\b(?:every|each) ({_COUNT}) ?(m(?=in)|h|d(?=ay)|w(?=eek))\w*|\b(hourly|(?:every|each|once an?"
    r"|once per) hour)\b|\b(half an hour|half hour)"
)
_TIMES_A_DAY = re.compile(rf"\b({_COUNT})(?: times|x)? (?:a day|per day|daily)\b")
_CLOCK = re.compile(
    r"(?:(?<=\bat )|(?<=\band )|(?=\d\d?(?::\d\d| ?[ap]\.?m\b)))(?"
    r"<![\d.,:])(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\b\.?|o'clock|(?=$|[,;]|\.(?!\d)| [a-z]))"
)
_PARTS_OF_DAY = {
    "morning": 8,
    "breakfast": 7,
    "noon": 12,
    "midday": 12,
    "lunch": 12,
    "afternoon": 15,
    "evening": 18,
    "midnight": 0,
    "night": 22,
}
_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_END = r"(?:s?days?|nesdays?|rsdays?|urdays?)"
_DAY = re.compile(rf"\b({'|'.join(_WEEK)}){_DAY_END}\b")
_DAY_RANGE = re.compile(
    rf"\b({'|'.join(_WEEK)}){_DAY_END}? ?(?:[-–]|to|through|until) ?({'|'.join(_WEEK)}){_DAY_END}?\b"
)
_EXCEPT = re.compile(r"\b(?:except|but not|not on|apart from|other than)(?: on| at| for)? (?=\w+(?:day|end))")


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def schedule_in(text: str) -> str:
    """Returns the schedule that a sentence in lower case asks for, or "" if it names none."""
    if span := _SPAN.search(text):
        return f"{_count(span[1])}{span[2]}" if span[1] else "1h" if span[3] else "30m"
    parts = [hour for word, hour in _PARTS_OF_DAY.items() if re.search(rf"\b{word}(?:s|ly|time)?\b", text)]
    times = list(_times(text, is_late=bool(parts) and min(parts) > 12)) or [(hour, 0) for hour in parts]
    if (often := _TIMES_A_DAY.search(text)) and (count := _count(often[1])) > max(1, len(times)):
        return f"{1440 // count}m" if 24 % count else f"{24 // count}h"
    wanted, *unwanted = map(_days, _EXCEPT.split(text, maxsplit=1))
    chosen = tuple(day for day in (wanted or _WEEK * bool(unwanted)) if not (unwanted and day in unwanted[0]))
    days = {_WEEK: "daily", _WEEK[:5]: "weekdays", _WEEK[5:]: "weekends"}.get(chosen, ",".join(chosen))
    if not days and re.search(r"\btwice (?:a|per) week\b|\btwice weekly\b", text):
        days = "mon,thu"
    elif not days and "fortnight" in text:
        return "2w"
    elif not days and re.search(r"\bweekly\b|\b(?:every|each|a|per) week\b", text):
        days = "mon"
    elif re.search(r"\bmonthly\b(?! rent)|\b(?:every|each|once a) month\b", text):
        hour, minute = next(iter(times), (9, 0))
        return f"{minute} {hour} 1 * *"
    if not (days or times or often or re.search(r"\bdaily\b|\b(?:every|each) ?day\b", text)):
        return ""
    return (
        f"{days or 'daily'} "
        f"{','.join(f'{hour:02}:{minute:02}' for hour, minute in sorted(set(times or [(9, 0)])))}"
    )


def _days(text: str) -> tuple[str, ...]:
    days = set(_DAY.findall(text))
    for first, last in _DAY_RANGE.findall(text):
        onward = (_WEEK * 2)[_WEEK.index(first) :]
        days.update(onward[: onward.index(last) + 1])
    if re.search(r"\bweekdays?\b|\b(?:work|business)(?:ing)? ?days?\b", text):
        days.update(_WEEK[:5])
    if re.search(r"(?:^|\b(?:on|at|every|each) )(?:the )?weekend\b|\bweekends\b", text):
        days.update(_WEEK[5:])
    return tuple(day for day in _WEEK if day in days)


def _times(text: str, *, is_late: bool) -> Iterator[tuple[int, int]]:
    found = 0
    for clock in _CLOCK.finditer(text):
        hour, minute = int(clock[1]), int(clock[2] or 0)
        following = meaning(" ".join(text[clock.start() :].split()[:2]).rstrip(".,")).unit
        is_bare = not (clock[3] or ":" in clock[0])
        if is_bare and (
            currencies_of(following)
            or following in ("%", "percent", "room")
            or (text[: clock.start()].endswith("and ") and not found)
        ):
            continue
        hour = hour % 12 + 12 * (clock[3] == "p") if clock[3] else hour + 12 * (is_late and hour < 12)
        if hour < 24 and minute < 60:
            found += 1
            yield hour, minute
