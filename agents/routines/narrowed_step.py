"""Asking the model for one step, under a schema narrowed to it.

The messages are those of an ordinary run in which the model has just made the reads that the routine made,
since that is what the default model was tuned on. What all items share comes first, for the server's cache.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from agents.drivers.driver import Call
from agents.drivers.model_request import ask_for_step
from agents.drivers.prompt import tool_lines
from agents.models import Step
from agents.routines.turn import Turn
from agents.runs import lifecycle, statements
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.step_format.cutting import Payload, fit
from agents.step_format.parsing import Args, InvalidStep, Proposal, conform
from agents.step_format.schema import Schema, closed, step_of
from agents.step_format.wire import message
from workspace import clock
from workspace.models import Row

MAX_NOTE = 6_000


@dataclass(frozen=True)
class Read:
    tool: str
    args: Args
    result: Payload


def note_read(step: Step) -> Read:
    return Read(step.tool, step.args, fit(step.result, MAX_NOTE))


def page_read(result: Payload, url: str) -> Read:
    return Read("web_fetch", {"url": url}, fit(result, wire.MAX_RESULT))


def rows_read(turn: Turn[Any], rows: Sequence[Row], columns: Sequence[str], *, length: int) -> Read:
    """Returns a read of these rows as the model would have seen it, each cut to `length` characters."""
    table = turn.table.name
    listed = [
        fit({"version": row.version} | {name: cells[name] for name in columns}, length)
        for row, cells in zip(rows, map(turn.cells, rows), strict=True)
    ]
    shown = [{"row": row.pk} | cells | {"row": row.pk} for row, cells in zip(rows, listed, strict=True)]
    args = {"table": table, "query": turn.settings.row_query() or None, "limit": len(rows)}
    return Read(
        "table_read", args, {"table": table, "columns": list(columns), "total": len(rows), "rows": shown}
    )


def update_schema(turn: Turn[Any], row: Row, values: Mapping[str, Schema]) -> Schema:
    return closed({"table": {"const": turn.table.name}, "row": {"const": row.pk}, "values": closed(values)})


def ask(
    turn: Turn[Any],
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
    """Asks for one of `choices`, which has each tool's arguments. `tools` are further ones to list.

    Raises ServerBusy, a ModelError or NoValidStep.
    """
    server = turn.context.setup.server
    lease.take_slot(server)
    began = (turn.run.started_at or clock.now()).astimezone(turn.context.setup.zone)
    listed = {"finish", *tools, *choices, *(read.tool for read in reads)}
    messages = [
        message("system", _system(turn, columns, reads, listed)),
        message("user", wire.first_message(began, "schedule", text=job)),
    ]
    for read in reads:
        messages += [wire.step_message("", read.tool, read.args), wire.result_message(read.result)]

    def checked(proposal: Proposal) -> Args:
        if proposal.tool not in choices:
            raise InvalidStep(f"use {' or '.join(sorted(choices))}")
        args = conform(tidy(proposal.args), Draft202012Validator(choices[proposal.tool]))
        check(args)
        return args

    schema = {"anyOf": [step_of(tool, choices[tool]) for tool in sorted(choices)]}
    return ask_for_step(server, messages, schema, check=checked, lease=lease)


def _system(turn: Turn[Any], columns: Sequence[str], reads: Sequence[Read], tools: set[str]) -> str:
    agent, table = turn.context.agent, turn.table
    memories = statements.memories(agent.member)[: wire.MAX_MEMORIES]
    if table.untrusted or any(memory.untrusted for memory in memories):
        lifecycle.distrust(turn.run)
    return wire.system_message(
        name=agent.name,
        role=agent.role,
        tables=wire.TABLE.format(name=table.name, count=table.row_count, columns=", ".join(columns)),
        notes="; ".join(read.args["title"] for read in reads if read.tool == "note_read"),
        team="",
        memory=wire.listed(memory.text for memory in memories),
        rules="",
        tools=tool_lines(tools),
    )


def without_nulls(args: Args) -> Args:
    """Drops null values. A model that isn't held to the schema lists every column, as it learnt to."""
    values = args.get("values")
    if not isinstance(values, dict):
        return args
    return args | {"values": {name: value for name, value in values.items() if value is not None}}
