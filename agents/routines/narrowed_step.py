"""Asking the model for one step, under a schema narrowed to it.

The messages are those of an ordinary run in which the model has just made the reads that the routine made,
since that is what the default model was tuned on. What all items share comes first, for the server's cache.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from agents.drivers import prompt
from agents.drivers.driver import Call
from agents.drivers.model_request import ask_for_step
from agents.models import Step
from agents.routines.turn import Turn
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.step_format.cutting import Payload, fit
from agents.step_format.parsing import Args, InvalidStep, Proposal, conform
from agents.step_format.schema import Schema, closed, step_of
from agents.step_format.wire import message
from workspace import clock
from workspace.models import Row

MAX_NOTE = 6_000
_THOUGHTS = {"note_read": "Read the note.", "table_read": "Read the rows.", "web_fetch": "Read the page."}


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
    """Returns a read of these rows as the model would have seen it, each cut to `length` characters.

    A row has every column, as in training, but only `columns` show their values.
    """
    table, every = turn.table.name, [column.name for column in turn.columns]
    listed = [
        fit(
            {"version": row.version} | {name: cells[name] if name in columns else "" for name in every},
            length,
        )
        for row, cells in zip(rows, map(turn.cells, rows), strict=True)
    ]
    shown = [{"row": row.pk} | cells | {"row": row.pk} for row, cells in zip(rows, listed, strict=True)]
    args = {"table": table, "query": turn.settings.row_query() or None, "limit": len(rows)}
    return Read("table_read", args, {"table": table, "columns": every, "total": len(rows), "rows": shown})


def update_schema(turn: Turn[Any], row: Row, values: Mapping[str, Schema]) -> Schema:
    """Returns the schema of an update that names every column, and may set only those in `values`."""
    cells = {column.name: values.get(column.name, {"type": "null", "const": None}) for column in turn.columns}
    return closed({"table": {"const": turn.table.name}, "row": {"const": row.pk}, "values": closed(cells)})


def ask(
    turn: Turn[Any],
    lease: Lease,
    *,
    job: str,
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
        message("system", _system(turn, lease, listed)),
        message("user", wire.first_message(began, "schedule", text=job)),
    ]
    for read in reads:
        messages += [
            wire.step_message(_THOUGHTS[read.tool], read.tool, read.args),
            wire.result_message(read.result),
        ]

    def checked(proposal: Proposal) -> Args:
        if proposal.tool not in choices:
            raise InvalidStep(f"use {' or '.join(sorted(choices))}")
        args = conform(tidy(proposal.args), Draft202012Validator(choices[proposal.tool]))
        check(args)
        return without_nulls(args)

    schema = {"anyOf": [step_of(tool, choices[tool]) for tool in sorted(choices)]}
    return ask_for_step(server, messages, schema, check=checked, lease=lease)


def _system(turn: Turn[Any], lease: Lease, tools: set[str]) -> str:
    """Returns the run's system message, which is kept as first written, for the server's cache."""
    if not turn.run.system_message:
        opening = prompt.opening(turn.context, tools)
        turn.run.system_message = opening.system
        with lease.writing(system_message=opening.system):
            if opening.untrusted:
                lifecycle.distrust(turn.run)
    return turn.run.system_message


def without_nulls(args: Args) -> Args:
    """Drops the null values of an update."""
    values = args.get("values")
    if not isinstance(values, dict):
        return args
    return args | {"values": {name: value for name, value in values.items() if value is not None}}
