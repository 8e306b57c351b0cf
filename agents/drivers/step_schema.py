"""The schema of an agent's next step, and checking a call against it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from jsonschema import Draft202012Validator

from agents.step_format import wire
from agents.step_format.parsing import Args, InvalidStep, conform
from agents.step_format.schema import Schema, step_of
from agents.tools.context import Context
from agents.tools.tool import TOOLS, Tool, model_tools, switched_on
from policies.scopes import Scope
from workspace.models import Table
from workspace.text import name_key, shorten

Tables = Mapping[str, Sequence[str]]


def writable_columns(scope: Scope, tables: Iterable[Table]) -> Tables:
    columns = {table.name: scope.columns(table, write=True) for table in tables}
    return {name: [column.name for column in found] for name, found in columns.items() if found}


def step_schema(tools: Iterable[str], tables: Tables) -> Schema:
    """Returns the schema of any one step. With no table to write to, the tools that need one are left out."""
    steps = []
    for tool in switched_on(tools):
        if not tool.is_per_table:
            steps.append(step_of(tool.name, tool.schema()))
        elif tables:
            steps.append(step_of(tool.name, {"anyOf": [tool.schema(*table) for table in tables.items()]}))
    return {"anyOf": steps}


def checked(context: Context, tool: str, args: Args) -> Args:
    """Returns the arguments in full, if the agent's schema takes them. Raises InvalidStep."""
    tools = model_tools() if context.run.routine else context.agent.tools
    return checked_args(tool, args, tools=tools, tables=writable_columns(context.scope, context.setup.tables))


def checked_args(tool: str, args: Args, *, tools: Collection[str], tables: Tables) -> Args:
    """Returns the arguments in full, if they fit the schema of an agent with these tools and tables."""
    if tool not in tools:
        raise InvalidStep(f"unknown tool {shorten(tool, 40)}; use one of {', '.join(sorted(tools))}")
    if (declared := TOOLS[tool]).off:
        raise InvalidStep(f"{tool} can't be used: {declared.off}")
    if not declared.is_per_table:
        return conform(args, _validator(declared, "", ()))
    key = name_key(str(args.get("table")))
    table = next((name for name in tables if name_key(name) == key), None)
    if table is None:
        raise InvalidStep(wire.UNKNOWN_TABLE)
    return conform(args | {"table": table}, _validator(declared, table, tuple(tables[table])))


@lru_cache(maxsize=512)
def _validator(tool: Tool, table: str, columns: tuple[str, ...]) -> Draft202012Validator:
    return Draft202012Validator(tool.schema(table, columns))
