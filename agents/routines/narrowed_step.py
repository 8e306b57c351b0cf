"""Asking the model for one step, under a schema narrowed to it.

The messages are those of an ordinary run in which the model has just made the reads that the routine made,
since that is what the default model was tuned on. What all items share comes first, for the server's cache.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from agents.drivers.driver import Call
from agents.drivers.model_request import ask_for_step, server_of
from agents.models import Step
from agents.routines.base import Routine
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.step_format.cutting import fit
from agents.step_format.parsing import Args, InvalidStep, Proposal, conform
from agents.step_format.schema import Schema, closed, step_of
from agents.step_format.wire import message
from workspace import clock, preferences
from workspace.models import Memory, Row

MAX_NOTE = 6_000


@dataclass(frozen=True)
class Read:
    tool: str
    args: Args
    result: dict[str, Any]


def note_read(step: Step) -> Read:
    return Read(step.tool, step.args, fit(step.result, MAX_NOTE))


def page_read(result: dict[str, Any], url: str) -> Read:
    return Read("web_fetch", {"url": url}, fit(result, wire.MAX_RESULT))


def rows_read(routine: Routine, rows: Sequence[Row], columns: Sequence[str], *, length: int) -> Read:
    """Each row is cut to `length` characters."""
    table = routine.table.name
    listed = [
        fit({"version": row.version} | {name: cells[name] for name in columns}, length)
        for row, cells in zip(rows, map(routine.cells, rows), strict=True)
    ]
    shown = [{"row": row.pk} | cells | {"row": row.pk} for row, cells in zip(rows, listed, strict=True)]
    args = {"table": table, "query": routine.settings["query"] or None, "limit": len(rows)}
    return Read(
        "table_read", args, {"table": table, "columns": list(columns), "total": len(rows), "rows": shown}
    )


def update_schema(routine: Routine, row: Row, values: Mapping[str, Schema]) -> Schema:
    return closed(
        {"table": {"const": routine.table.name}, "row": {"const": row.pk}, "values": closed(values)}
    )


def ask(
    routine: Routine,
    lease: Lease,
    *,
    job: str,
    columns: Sequence[str],
    reads: Sequence[Read],
    choices: Mapping[str, Schema],
    tools: Sequence[str] = (),
    tidy: Callable[[Args], Args] = lambda args: args,
    check: Callable[[Args], None] = lambda args: None,
) -> Call:
    """`choices` has the arguments of each tool that it may call. `tools` are further ones to list.

    Raises ServerBusy, a ModelError or NoValidStep.
    """
    server = server_of(routine.context.agent)
    lease.take_slot(server.lane, server.parallel)
    began = (routine.run.started_at or clock.now()).astimezone(preferences.zone())
    trigger = wire.defuse(wire.TRIGGERS["schedule"].format(text=job))
    now = {"time": began.isoformat(timespec="seconds"), "weekday": wire.WEEKDAYS[began.weekday()]}
    listed = {"finish", *tools, *choices, *(read.tool for read in reads)}
    messages = [
        message("system", _system(routine, columns, reads, sorted(listed))),
        message("user", wire.NOW.format(trigger=trigger, **now)),
    ]
    for read in reads:
        step = {"thought": "", "tool": read.tool, "args": read.args}
        messages.append(message("assistant", wire.dumps(step)))
        messages.append(message("user", wire.TOOL_RESPONSE.format(result=wire.dumps(read.result))))

    def checked(proposal: Proposal) -> Args:
        if proposal.tool not in choices:
            raise InvalidStep(f"use {' or '.join(sorted(choices))}")
        args = conform(tidy(proposal.args), Draft202012Validator(choices[proposal.tool]))
        check(args)
        return args

    schema = {"anyOf": [step_of(tool, choices[tool]) for tool in sorted(choices)]}
    return ask_for_step(server, messages, schema, check=checked, lease=lease)


def _system(routine: Routine, columns: Sequence[str], reads: Sequence[Read], tools: Sequence[str]) -> str:
    agent, table = routine.context.agent, routine.table
    memories = list(Memory.live.filter(member=agent.member).order_by("-id")[: wire.MAX_MEMORIES])
    if table.untrusted or any(memory.untrusted for memory in memories):
        lifecycle.distrust(routine.run)
    fields = {
        "name": agent.name,
        "role": agent.role,
        "tables": wire.TABLE.format(name=table.name, count=table.row_count, columns=", ".join(columns)),
        "notes": "; ".join(read.args["title"] for read in reads if read.tool == "note_read"),
        "team": "",
        "memory": "\n".join(f"- {memory.text}" for memory in memories),
        "rules": "",
        "tools": "\n".join(f"- {wire.TOOL_LINES[tool]}" for tool in tools),
    }
    return wire.SYSTEM.format(**{name: wire.defuse(text) or wire.NONE for name, text in fields.items()})


def without_nulls(args: Args) -> Args:
    """A model that isn't held to the schema lists every column, as it learnt to, with null to keep a cell."""
    values = args.get("values")
    if not isinstance(values, dict):
        return args
    return args | {"values": {name: value for name, value in values.items() if value is not None}}
