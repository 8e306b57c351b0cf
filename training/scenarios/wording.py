"""Words and values that belong to no domain. A small model learns to copy only if they vary."""

import re
from datetime import date, timedelta
from pathlib import Path
from random import Random

from agents.step_format.wire import WEEKDAYS
from agents.teams.team_file import read_json

WORDS: dict[str, list[str]] = read_json(Path(__file__).with_name("words.json"))
_CHOICE = re.compile(r"<([^<>]*\|[^<>]*)>")


def worded(rng: Random, text: str) -> str:
    """Returns the text with one option of each `<this|that>`."""
    return _CHOICE.sub(lambda found: rng.choice(found[1].split("|")), text)


def word(rng: Random, kind: str) -> str:
    return rng.choice(WORDS[kind])


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def code(rng: Random) -> str:
    return f"{''.join(rng.sample('ABCDEFHKLMNPRSTVWXZ', rng.randint(1, 3)))}-{rng.randint(10, 9999)}"


def day(rng: Random) -> str:
    return str(date(2026, 1, 1) + timedelta(days=rng.randrange(700)))


def details(rng: Random) -> dict[str, object]:
    """Returns a value for each of the columns that any table may have."""
    person = word(rng, "people")
    return {
        "contact": person,
        "email": f"{slug(person)}@{slug(word(rng, 'things'))}.example",
        "phone": f"555-{rng.randint(1000, 9999)}",
        "due": day(rng),
        "date": day(rng),
        "day": rng.choice(WEEKDAYS),
        "time": f"{rng.randint(7, 20):02}:{rng.choice(('00', '15', '30', '45'))}",
        "location": word(rng, "places"),
        "ref": code(rng),
        "unit_price": rng.randint(100, 9999) / 100,
        "rating": rng.randint(11, 49) / 10,
        "notes": worded(rng, f"<see|after|for|before> the {word(rng, 'things')}"),
    }


def statement(rng: Random) -> tuple[str, str]:
    """Returns a piece of news, and the detail that a copy of it must keep."""
    thing, person, place = (word(rng, kind) for kind in ("things", "people", "places"))
    weekday, number, reference, when = rng.choice(WEEKDAYS), str(rng.randint(2, 950)), code(rng), day(rng)
    text, detail = rng.choice(
        [
            (f"the {thing} <has moved to|is due on|starts on|was put off until> {weekday}", weekday),
            (f"{person} <is in charge of|signed off|asked about|will handle> the {thing}", person),
            (f"the {thing} <costs|came to|is capped at> {number} <euros|dollars|pounds>", number),
            (f"the <reference|code|order number> for the {thing} is {reference}", reference),
            (f"{person} <is away until|starts on|will visit on> {when}", when),
            (f"{person} <prefers|always wants|dislikes> {word(rng, 'habits')}", person),
            (f"<we meet|the team meets> {person} at {place} on {weekday}", place),
            (f"{person} <counted|ordered|returned> {number} <boxes|copies|chairs> for the {thing}", number),
        ]
    )
    return worded(rng, text), detail
