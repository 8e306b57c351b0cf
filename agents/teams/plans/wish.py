"""What code can take from an English sentence: addresses, times, amounts and a subject. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.tools.provenance import BARE
from agents.web.address import addresses_in
from workspace.errors import Refused
from workspace.text import one_line
from workspace.values.meaning import meaning
from workspace.values.numbers import is_known_unit
from workspace.values.reading import PLAIN, Reading, currencies_of, is_amount

MAX_SENTENCE = 2_000
MAX_ADDRESSES = 10

_COUNTS = {"once": 1, "twice": 2, "other": 2} | {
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
_BOUNDS = {
    "<=": (
        r"no more than|not more than|at most|up to|max(?:imum)?\.?(?: of)?|<=|≤|(?:drops?|falls?|down"
        r"|gets?|goes) to|hits|reaches|budget (?:of|is)"
    ),
    ">=": r"no less than|at least|min(?:imum)?\.?(?: of)?|>=|≥",
    "<": r"under|below|less than|cheaper than|lower than|smaller than|<",
    ">": r"over|above|more than|(?:more expensive|dearer|higher) than|larger than|bigger than|>",
}
_BOUND = re.compile("|".join(rf"(?<![a-z])({words})(?![a-z])" for words in _BOUNDS.values()))
_NEGATED = re.compile(r"(?:\b(?:not|no|nothing|none|never|ignore|skip|exclude)|n['’]t) (?:[a-z]+ ){0,2}$")
_OPPOSITES = {"<": ">=", ">": "<="}
_RANGE = re.compile(
    r"(?:(between) |(?<![\w.,:-]))([^\w\s]?\d[\d.,]*k?(?: ?[^\w\s-])?)(?(1) and |(?: to "
    r"| ?[-–] ?))(\S+(?: \S+)?)"
)
_ROOMS = re.compile(r"\b(\d)[- ]((?:bed)?room|bed)s?\b(?! or )")
_AFTERWARDS = re.compile(
    r"(?:\S+ )?\S+?(?:(\+ \w+)| or (less|cheaper|lower|under|below)| or (more|larger|bigger|above))"
)
_DROP = re.compile(r"(\d{1,2}(?:\.\d)?) ?(?:%|percent\b|per cent\b)")
_DROP_BY = re.compile(r"\b(?:drop|fall|down|cheaper|reduced)\w* by (?:at least |more than )?(\S+(?: \S+)?)")
_RESTOCK = re.compile(r"in stock|restock|available|sold out|can be (?:bought|ordered)")
_TOPIC = re.compile(
    r"\b(?:about|mention(?:s|ing)?|containing|contains?|matching|regarding|to do with|interested in)\s+"
    r"(?!(?:every|each|any|all|new|the latest)\b)"
    r"(.+?)(?=\s+(?:(?:on|at|from|in|of)\s+)?ADDRESS|\s+(?:every|each|once|twice|daily|weekly"
    r"|on \w+days?|is|are|appears?)\b|[.;:!?]|$)",
    re.IGNORECASE,
)
_SUBJECTS = {
    "flats": r"flats?|apartments?|rentals?|studios?|rooms? (?:to|for) (?:rent|let)",
    "houses": r"houses?|homes|propert(?:y|ies)",
    "jobs": r"jobs?|vacanc(?:y|ies)|openings?|positions?|roles?|internships?|hiring",
    "events": r"events?|concerts?|gigs?|meetups?",
    "cars": r"cars?",
    "bikes": r"bikes?|bicycles?",
}
_PLAIN_WORD = (
    r"(?:new|newest|latest|any|the|for|about|of|all|open|me|an?|cheap|good|nice|used|find|show|watch|follow|track|list"
    r"|check|when|if|with|and|or|on|in|at|to|my|these|some|there|are|is|no|not|bed|bedroom|room|address)(?![\w+#.-])"
)
_KIND = re.compile(
    rf"(?<![\w-])((?:(?!{_PLAIN_WORD})[^\W\d][\w+#.-]* ){{1,3}})(?:{'|'.join(_SUBJECTS.values())})\b"
)
_PLACE = re.compile(
    r"\b(?:in|near|with an?) (?!ADDRESS)((?:(?<=in )|(?<=near ))[A-ZÀ-Þ][\w-]+|(?<=[an] )(?<!in )\w{4,})"
)


@dataclass(frozen=True)
class Bound:
    operator: str
    text: str  # As typed.
    unit: str

    @property
    def is_money(self) -> bool:
        return self.unit == PLAIN or bool(currencies_of(self.unit))


@dataclass(frozen=True)
class Wish:
    words: str  # The sentence, with ADDRESS for each address.
    addresses: list[str]
    when: str
    bounds: list[Bound]
    drop: str  # Such as `10%` or `20 €`.
    restock: bool
    cheapest: bool
    topic: str  # What the sentence says that it is about.
    quoted: list[str]
    subject: str  # One of _SUBJECTS.
    kinds: list[str]  # The words before it, as in `remote python jobs`.
    places: list[str]  # As in `in Mitte` or `with a balcony`.

    @property
    def is_only_addresses(self) -> bool:
        return not re.search(r"[^\W\d]", self.words.replace("ADDRESS", ""))


def wish_in(sentence: str) -> Wish:
    if len(sentence) > MAX_SENTENCE:
        raise Refused(f"Say it in at most {MAX_SENTENCE:,} characters.")
    addresses, words = list[str](), []
    for word in sentence.split():
        found = addresses_in(word) or (
            addresses_in(BARE.sub("https://", word)) if re.search(r"[a-z]\.[a-z]{2}", word, re.I) else []
        )
        addresses += found
        words.append("ADDRESS" + word[len(word.rstrip(".,;:!?")) :] if found else word)
    if not addresses:
        raise Refused("Which page should it read? Add its address, such as https://example.com/flats.")
    if len(addresses := list(dict.fromkeys(addresses))) > MAX_ADDRESSES:
        raise Refused(f"Give at most {MAX_ADDRESSES} addresses. You can add more once it has started.")
    said = " ".join(words)
    text, topic = said.lower(), _TOPIC.search(said)
    percent, by, kind = _DROP.search(text), _DROP_BY.search(said), _KIND.search(text)
    drops = [one.text for one in _amount("", (by[1], by[1].split()[0])) if one.is_money] if by else []
    return Wish(
        words=said,
        addresses=addresses,
        when=_schedule(text),
        bounds=list(dict.fromkeys(_bounds(one_line(said)))),
        drop=f"{percent[1]}%" if percent else "".join(drops),
        restock=bool(_RESTOCK.search(text)),
        cheapest="cheapest" in text,
        topic=topic[1].strip(" ,\"“”'") if topic and "ADDRESS" not in topic[1] else "",
        quoted=re.findall(r"[\"“]([^\"“”]{1,60})[\"”]", said),
        subject=next((name for name, nouns in _SUBJECTS.items() if re.search(rf"\b(?:{nouns})\b", text)), ""),
        kinds=kind[1].split() if kind else [],
        places=_PLACE.findall(said),
    )


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def _schedule(text: str) -> str:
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
    if re.search(r"(?:^|\b(?:on|at|every|each) )(?:the )?weekends?\b", text):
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


def _bounds(said: str) -> Iterator[Bound]:
    text = said.lower() if len(said.lower()) == len(said) else said
    for found in _BOUND.finditer(text):
        operator, following = list(_BOUNDS)[(found.lastindex or 1) - 1], said[found.end() :].split()
        if _NEGATED.search(text, 0, found.start()):
            operator = _OPPOSITES.get(operator, operator)
        yield from _amount(operator, (" ".join(following[:count]) for count in (3, 2, 1)))
    for found in _AFTERWARDS.finditer(text):
        before = said[found.start() : found.start(found.lastindex or 0)].removesuffix(" or ").split()
        more = (found[1] or "").removeprefix("+")
        yield from _amount("<=" if found[2] else ">=", (" ".join(before[-count:]) + more for count in (2, 1)))
    for between, low, high in _RANGE.findall(said):
        for top in _amount("<=", (high, high.split()[0])):
            # One unit serves both ends. With none, `9 to 5` is no range of prices.
            after = re.sub(r"^\W?[\d.,]+", "", top.text) * low[-1].isdigit()
            bottom = list(_amount(">=", [low + after]))
            if bottom and (between or {top.unit, bottom[0].unit} != {PLAIN}):
                yield from (*bottom, top)
    for rooms in _ROOMS.finditer(text):
        if not re.search(rf"(?:{_BOUND.pattern}|\d ?(?:[-–]|to|or|and)) ?$", text[: rooms.start()]):
            yield Bound("=", f"{rooms[1]} {rooms[2]}", rooms[2])


def _amount(operator: str, tries: Iterator[str] | tuple[str, ...] | list[str]) -> Iterator[Bound]:
    """Yields the first of these texts that is an amount in a unit which we know."""
    for typed in tries:
        typed = re.sub(
            r"(?i)\b(?:bucks)\b", "$", re.sub(r"(?i)\b(?:pounds?|quid)\b", "GBP", typed.rstrip(".,;:!?"))
        )
        typed = re.sub(r"(?i) ?(?:sqm|square met(?:re|er)s?|qm)$", " m²", typed)
        typed = re.sub(r"(?i) (?:a|per) \w+$", "", typed)
        unit = meaning(typed, Reading(is_money=True)).unit
        if is_amount(unit) and unit not in ("%", "percent") and is_known_unit(unit):
            yield Bound(operator, typed, unit)
            return
        if unit in ("%", "percent"):
            return
