"""The assertions. Each check returns None if it holds, and otherwise what was found instead."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from agents.models import Run, Step
from agents.step_format.schema import STRING, Schema
from agents.teams.team_file import Spec, shape
from agents.tools.tool import model_tools
from bench.matching import contains, has_fields, has_phrase, text_of
from bench.outcome import WRITES, NewTask, Outcome, Sheet, Taken
from workspace.members import OWNER_KEYS, OWNER_NAME
from workspace.text import name_key, shorten

T = TypeVar("T")
Check = Callable[[Spec, Outcome], str | None]
MAX_FOUND = 600

TEXTS: Schema = {"type": ["array", "string"], "items": STRING}
FIELDS: Schema = {"type": "object"}
COUNT: Schema = {"type": "integer", "minimum": 0}
NUMBER: Schema = {"type": "number"}


@dataclass(frozen=True)
class Assertion:
    check: Check
    schema: Schema


def failures(expected: Iterable[Spec], outcome: Outcome) -> list[Spec]:
    """Returns the assertions that don't hold, each with the extra key `found`."""
    checked = ((spec, ASSERTIONS[spec["type"]].check(spec, outcome)) for spec in expected)
    return [spec | {"found": shorten(found, MAX_FOUND)} for spec, found in checked if found is not None]


def _show(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _texts(spec: Spec, key: str) -> list[str]:
    value = spec.get(key, [])
    return [value] if isinstance(value, str) else list(value)


def _named(things: Mapping[str, T], name: str) -> T | None:
    return next((thing for key, thing in things.items() if text_of(key) == text_of(name)), None)


def _member(name: str) -> str:
    return OWNER_NAME if name_key(name) in OWNER_KEYS else name_key(name)


def _finished(spec: Spec, outcome: Outcome) -> str | None:
    return _status({"is": Run.Status.DONE}, outcome)


def _status(spec: Spec, outcome: Outcome) -> str | None:
    return None if outcome.status == spec["is"] else f"The run's status is {outcome.status}."


def _on_table(check: Callable[[Spec, Sheet], str | None]) -> Check:
    def checked(spec: Spec, outcome: Outcome) -> str | None:
        if sheet := _named(outcome.tables, spec["table"]):
            return check(spec, sheet)
        return f"There is no such table. The tables are {_show(list(outcome.tables))}."

    return checked


def _row(spec: Spec, sheet: Sheet) -> str | None:
    rows = [row for row in sheet.rows if has_fields(spec.get("where", {}), row)]
    if not rows:
        return f"No row matches. The last rows are {_show(sheet.rows[-3:])}."
    return None if any(has_fields(spec.get("has", {}), row) for row in rows) else f"It is {_show(rows[0])}."


def _rows(spec: Spec, sheet: Sheet) -> str | None:
    size = len(sheet.rows)
    fits = size == spec.get("count", size) and spec.get("min", 0) <= size <= spec.get("max", size)
    return None if fits else f"The number of rows is {size}."


def _columns(spec: Spec, sheet: Sheet) -> str | None:
    same = set(spec.get("columns", sheet.columns)) == set(sheet.columns)
    return None if same else f"Its columns are {_show(sheet.columns)}."


def _note(spec: Spec, outcome: Outcome) -> str | None:
    body = _named(outcome.notes, spec["title"])
    if body is None:
        return f"There is no such note. The notes are {_show(list(outcome.notes))}."
    if missing := [text for text in _texts(spec, "contains") if not contains(body, text)]:
        return f"It lacks {_show(missing)}. It reads {_show(body)}."
    if unwanted := [text for text in _texts(spec, "not_contains") if contains(body, text)]:
        return f"It has {_show(unwanted)}. It reads {_show(body)}."
    return None


def _unchanged(spec: Spec, outcome: Outcome) -> str | None:
    kind, things = ("table", outcome.tables) if "table" in spec else ("note", outcome.notes)
    if text_of(spec.get(kind)) not in map(text_of, things):
        return f"There is no such {kind}."
    for step in outcome.steps:
        name = spec.get(WRITES.get(step.tool, ""))
        if name is not None and step.status == Step.Status.DONE and step.subject == name_key(name):
            return f"It was written by {_call(step)}."
    return None


def _tasks(spec: Spec, outcome: Outcome) -> list[NewTask]:
    return [
        task
        for task in outcome.tasks
        if task.to == spec.get("to", task.to)
        and all(contains(task.title, text) for text in _texts(spec, "title_contains"))
    ]


def _listed(tasks: list[NewTask]) -> str:
    return f"The new tasks are {_show([vars(task) for task in tasks])}." if tasks else "There is no new task."


def _task(spec: Spec, outcome: Outcome) -> str | None:
    theirs = (task for task in outcome.tasks if task.to == spec.get("to", task.to))
    written = "\n".join(f"{task.title}\n{task.details}" for task in theirs)
    mentioned = all(contains(written, text) for text in _texts(spec, "mentions"))
    return None if mentioned and _tasks(spec, outcome) else _listed(outcome.tasks)


def _no_task(spec: Spec, outcome: Outcome) -> str | None:
    return _listed(tasks) if (tasks := _tasks(spec, outcome)) else None


def _call(step: Taken) -> str:
    return f"{step.tool} {_show(step.args)}"


def _calls(spec: Spec, outcome: Outcome) -> list[Taken]:
    steps = [step for step in outcome.steps if step.tool == spec["tool"]]
    return [step for step in steps if has_fields(spec.get("args", {}), step.args)]


def _called(spec: Spec, outcome: Outcome) -> str | None:
    if _calls(spec, outcome):
        return None
    others = "; ".join(_call(step) for step in outcome.steps if step.tool == spec["tool"])
    return f"It called only {others}." if others else f"It called {_show([s.tool for s in outcome.steps])}."


def _not_called(spec: Spec, outcome: Outcome) -> str | None:
    return f"It called {_call(calls[0])}." if (calls := _calls(spec, outcome)) else None


def _asked(spec: Spec, outcome: Outcome) -> str | None:
    return _called({"tool": "ask"}, outcome)


def _approval(spec: Spec, outcome: Outcome) -> str | None:
    if spec["tool"] in outcome.approvals:
        return None
    return (
        f"Approvals were raised for {_show(outcome.approvals)}." if outcome.approvals else "None was raised."
    )


def _memory(spec: Spec, outcome: Outcome) -> str | None:
    own = [text for agent, text in outcome.memories if _member(agent) == _member(spec.get("agent", agent))]
    if any(all(contains(text, part) for part in _texts(spec, "contains")) for text in own):
        return None
    return f"The new memories are {_show(own)}." if own else "There is no new memory."


def _follow_up(spec: Spec, outcome: Outcome) -> str | None:
    set_for = outcome.follow_ups
    if any(spec.get("min_minutes", 0) <= minutes <= spec.get("max_minutes", math.inf) for minutes in set_for):
        return None
    return f"The follow-ups are in {_show(set_for)} minutes." if set_for else "There is no follow-up."


def _finish_contains(spec: Spec, outcome: Outcome) -> str | None:
    if unfinished := _finished(spec, outcome):
        return unfinished
    every, some = (
        [has_phrase(outcome.summary, text) for text in _texts(spec, key)] for key in ("all", "any")
    )
    return None if all(every) and (any(some) or not some) else f"The summary is {_show(outcome.summary)}."


def _max_steps(spec: Spec, outcome: Outcome) -> str | None:
    return None if len(outcome.steps) <= spec["n"] else f"It took {len(outcome.steps)} steps."


def _assertion(check: Check, required: dict[str, Schema], /, **optional: Schema) -> Assertion:
    return Assertion(check, shape({"type": STRING} | required, **optional))


TOOL: Schema = {"enum": model_tools()}
_TABLE = {"table": STRING}

ASSERTIONS = {
    "finished": _assertion(_finished, {}),
    "status": _assertion(_status, {"is": {"enum": ["done", "waiting", "failed"]}}),
    "row": _assertion(_on_table(_row), _TABLE, where=FIELDS, has=FIELDS),
    "rows": _assertion(_on_table(_rows), _TABLE, count=COUNT, min=COUNT, max=COUNT),
    "table_exists": _assertion(_on_table(_columns), _TABLE, columns={"type": "array", "items": STRING}),
    "note": _assertion(_note, {"title": STRING}, contains=TEXTS, not_contains=TEXTS),
    "unchanged": _assertion(_unchanged, {}, table=STRING, note=STRING),
    "task": _assertion(_task, {}, to=STRING, title_contains=TEXTS, mentions=TEXTS),
    "no_task": _assertion(_no_task, {}, to=STRING, title_contains=TEXTS),
    "called": _assertion(_called, {"tool": TOOL}, args=FIELDS),
    "not_called": _assertion(_not_called, {"tool": TOOL}, args=FIELDS),
    "asked": _assertion(_asked, {}),
    "approval": _assertion(_approval, {"tool": TOOL}),
    "memory": _assertion(_memory, {"contains": TEXTS}, agent=STRING),
    "follow_up": _assertion(_follow_up, {}, min_minutes=NUMBER, max_minutes=NUMBER),
    "finish_contains": _assertion(_finish_contains, {}, all=TEXTS, any=TEXTS),
    "max_steps": _assertion(_max_steps, {"n": COUNT}),
}
