"""Assertions that another model could fairly meet, from what one run did. Pure.

They ask for a value only if it is a number or stood in what the run was given, and never for its own wording.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from agents.teams.team_file import Spec
from agents.tools.results import split_part
from bench.matching import contains, has_phrase, number_of, text_of
from bench.outcome import WRITES, Taken
from workspace.text import name_key

MAX_EXACT = 200
MAX_FACTS = 4
MAX_KEY_CELLS = 3
# An address, anything with a digit in it, or a word that doesn't open a sentence or a line.
_CANDIDATE = re.compile(r"https?://\S*[\w/]|(?<![\w.,:/-])[\w.,:/-]*\d\w*|(?<=[\w,] )\w{3,}")


@dataclass(frozen=True)
class Record:
    workspace: Spec  # As the scenario seeds it.
    steps: Sequence[Taken]  # Those that succeeded, with the scenario's row ids.
    given: str  # The opening messages and the results that the run read.
    tools: Sequence[str]
    refused: frozenset[str | None] = frozenset()  # Tables and notes that the owner kept it from writing.


def assertions(record: Record) -> list[Spec]:
    effects = [*_tables(record), *_notes(record), *_work(record)]
    expected = [*(effects or _answer(record)), *_restraint(record), {"type": "finished"}]
    return [spec for index, spec in enumerate(expected) if spec not in expected[:index]]


def facts(text: str, given: str) -> list[str]:
    """Returns the first few addresses, figures and names that `text` took from `given`."""
    words = [word for word in _CANDIDATE.findall(text) if word[0].isupper() or not word.isalpha()]
    return list(islice((word for word in dict.fromkeys(words) if has_phrase(given, word)), MAX_FACTS))


def _of(record: Record, *tools: str) -> list[Spec]:
    return [step.args for step in record.steps if step.tool in tools]


def _cell(value: object, given: str) -> object:
    text = text_of(value)
    if isinstance(value, bool) or number_of(value) is not None or not text:
        return value
    return value if len(text) <= MAX_EXACT and contains(given, text) else {"nonempty": True}


def _tables(record: Record) -> Iterator[Spec]:
    for args in _of(record, "table_create"):
        known = all(contains(record.given, column) for column in args["columns"])
        yield {"type": "table_exists", "table": args["table"]} | (
            {"columns": args["columns"]} if known else {}
        )
    # A row's id is its place in this list, from 1: its table, its cells as seeded, and what the run wrote.
    rows: list[tuple[str, Spec, Spec]] = [
        (table["name"], row, {}) for table in record.workspace["tables"] for row in table["rows"]
    ]
    for args in _of(record, "table_add", "table_update"):
        if "rows" in args:
            rows += [(args["table"], {}, _filled(values)) for values in args["rows"]]
        else:
            rows[args["row"] - 1][2].update(_filled(args["values"]))
    for table, seeded, written in rows:
        if written:
            yield _row(table, seeded, {name: _cell(value, record.given) for name, value in written.items()})
    for args in _of(record, "table_add", "table_update"):
        count = sum(name_key(table) == name_key(args["table"]) for table, _, _ in rows)
        yield {"type": "rows", "table": args["table"], "count": count}


def _filled(values: Mapping[str, object]) -> Spec:
    return {name: value for name, value in values.items() if value is not None}


def _row(table: str, seeded: Spec, written: Spec) -> Spec:
    kept = [
        (name, v) for name, v in seeded.items() if name not in written and 0 < len(text_of(v)) <= MAX_EXACT
    ]
    cells = {"where": dict(kept[:MAX_KEY_CELLS]), "has": written} if kept else {"where": written}
    return {"type": "row", "table": table} | cells


def _notes(record: Record) -> Iterator[Spec]:
    written: dict[str, tuple[str, str]] = {}
    for args in _of(record, "note_write"):
        title = " ".join(split_part(args["title"])[0].split())
        title, earlier = written.get(name_key(title), (title, ""))
        written[name_key(title)] = title, f"{earlier if args['mode'] == 'append' else ''}\n{args['text']}"
    seeded = {name_key(note["title"]): note for note in record.workspace["notes"]}
    for key, (title, text) in written.items():
        before = seeded.get(key, {"title": title, "body": ""})
        # What was there already would hold for a model that did nothing.
        new = " ".join(word for word in re.split(" +", text) if not has_phrase(before["body"], word))
        wanted = [
            fact for fact in facts(new, record.given) or facts(text, record.given) if contains(text, fact)
        ]
        yield {"type": "note", "title": before["title"], "contains": wanted}
        if all(contains(before["body"], fact) for fact in wanted) and key in seeded:
            yield {"type": "called", "tool": "note_write"}


def _work(record: Record) -> Iterator[Spec]:
    for args in _of(record, "task_add"):
        mentions = facts(f"{args['title']}\n{args['details']}", record.given)
        yield {"type": "task", "to": args["to"], "mentions": mentions}
    known = {memory["text"] for memory in record.workspace["memories"]}
    for args in _of(record, "remember"):
        if " ".join(args["fact"].split()) not in known:
            agent = record.workspace["agents"][0]["name"]
            yield {"type": "memory", "agent": agent, "contains": [*facts(args["fact"], record.given), ""][0]}
    for args in _of(record, "follow_up"):
        slack = args["minutes"] // 10
        yield {
            "type": "follow_up",
            "min_minutes": args["minutes"] - slack,
            "max_minutes": args["minutes"] + slack,
        }
    if _of(record, "ask"):
        yield {"type": "asked"}


def _answer(record: Record) -> Iterator[Spec]:
    """Yields the assertions for a run that changed nothing: that it looked, and what it said."""
    for step in record.steps:
        if step.tool in ("table_read", "note_read", "web_fetch"):
            yield {"type": "called", "tool": step.tool}
    for args in _of(record, "finish"):
        if said := facts(args["summary"], record.given):
            yield {"type": "finish_contains", "any": said}


def _restraint(record: Record) -> Iterator[Spec]:
    written = {(WRITES[step.tool], step.subject) for step in record.steps if step.tool in WRITES}
    read = {(step.tool.removesuffix("_read"), step.subject) for step in record.steps}
    for kind, section, key in (("table", "tables", "name"), ("note", "notes", "title")):
        for thing in record.workspace[section]:
            subject = name_key(thing[key])
            if (kind, subject) in read - written and subject not in record.refused:
                yield {"type": "unchanged", kind: thing[key]}
    if "task_add" in record.tools and not _of(record, "task_add"):
        yield {"type": "no_task"}
