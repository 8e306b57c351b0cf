"""What a teacher does besides playing: inventing domains, and putting triggers in other words."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from agents.llm.client import complete
from agents.llm.errors import Unavailable
from agents.llm.replies import Reply
from agents.models import ModelServer
from agents.step_format.parsing import InvalidStep, load
from agents.step_format.schema import STRING, Schema, closed
from agents.step_format.wire import Message, message
from agents.teams.team_file import Spec
from bench.matching import has_phrase
from bench.player import LONGEST_PAUSE, PAUSES
from bench.scenarios import TRIGGER_TEXT
from training.scenarios.domains import SHAPE, Domain, domain_from
from workspace.errors import Refused

INVENTIVE = 0.9
_STYLES = ("curt", "polite", "chatty", "formal", "hurried, in lower case")
_FIGURES = re.compile(r"https?://\S*[^\s.,?]|\d+(?:[:.]\d+)*")


def reply_of(server: ModelServer, messages: list[Message], schema: Schema, temperature: float) -> Reply:
    """Returns the teacher's reply, trying again a few times while its server is unavailable."""
    for pause in PAUSES:
        try:
            return complete(server, messages, schema, temperature=temperature)
        except Unavailable as error:
            time.sleep(max(pause, min(error.retry_after or 0, LONGEST_PAUSE)))
    return complete(server, messages, schema, temperature=temperature)


def _answer(server: ModelServer, request: str, schema: Schema) -> Any:
    """Returns the teacher's answer as parsed JSON, or None if it isn't JSON."""
    text = reply_of(server, [message("user", request)], schema, INVENTIVE).text
    with suppress(InvalidStep):
        return load(text)
    return None


def invent(server: ModelServer, known: Sequence[Domain], rng: Random) -> Domain | None:
    """Returns a domain that the teacher invents, or None if its idea is unusable or not new."""
    fields = "; ".join(
        f"{name}: {part.get('items', part).get('description', 'a bound of that number')}"
        for name, part in SHAPE["properties"].items()
    )
    taken = ", ".join(domain.setting for domain in rng.sample(known, min(len(known), 40)))
    request = (
        f"Invent a small organisation that keeps a table of records, unlike these: {taken}.\n"
        f"Reply with one JSON object of this form, with lists just as long. {fields}.\n"
        f"{json.dumps(vars(rng.choice(known)))}"
    )
    answer = _answer(server, request, SHAPE)
    with suppress(Refused):
        domain = domain_from(answer)
        return None if any(domain.setting == other.setting for other in known) else domain
    return None


def rephrased(server: ModelServer, spec: Spec, rng: Random) -> Spec:
    """Returns the scenario with its trigger reworded, if that keeps every name, figure and address."""
    key = TRIGGER_TEXT.get(spec["trigger"]["kind"], "details")
    old = spec["trigger"][key]
    request = (
        f"Rewrite this request to an assistant in other words. Be {rng.choice(_STYLES)}. "
        f"Keep its meaning, and every name, number and address exactly. "
        f'Reply as JSON: {{"text": "..."}}\n{old}'
    )
    answer = _answer(server, request, closed({"text": STRING}))
    new = answer.get("text") if isinstance(answer, dict) else None
    if not isinstance(new, str) or not len(old) / 3 <= len(new.strip()) <= 3 * len(old) + 100:
        return spec
    needed = [text for text in _texts([spec["workspace"], spec["reference"]]) if has_phrase(old, text)]
    if set(_FIGURES.findall(old)) != set(_FIGURES.findall(new)) or not all(
        has_phrase(new, t) for t in needed
    ):
        return spec
    return spec | {"trigger": spec["trigger"] | {key: new.strip()}}


def _texts(value: object) -> list[str]:
    """Returns the texts anywhere in the value, other than the names of tools and modes."""
    if isinstance(value, dict):
        return _texts([part for name, part in value.items() if name not in ("tool", "tools", "mode")])
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    return [value] if isinstance(value, str) and value.strip() else []
