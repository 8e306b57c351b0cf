"""How a tool declares itself. The prompt, the schema, the gate and the pages all read that declaration."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from agents.catalog import Catalog
from agents.models import Step
from agents.step_format.parsing import Args
from agents.step_format.schema import CELL, Schema, closed
from agents.tools.context import Context
from agents.tools.reads import Seen
from agents.tools.results import Result
from agents.web.fetch import Fetcher
from policies.facts import ANY_ACTION, Action, Origin
from policies.models import ANY, Approval, Decision
from workspace.models import Named, Note, Table
from workspace.text import name_key


@dataclass(frozen=True)
class Target:
    """What a call acts on, as the rules see it."""

    key: str = ""
    former_keys: tuple[str, ...] = ()
    problem: str = ""  # Why the call must fail, so that the owner isn't asked about it.
    overwrites: Table | Note | None = None
    origin: Origin = Origin.OWNER
    address: str = ""  # That the call requests, normalised.
    widens_scope: bool = False

    @classmethod
    def named(
        cls, name: str, found: Named | None, *, problem: str = "", overwrites: Table | Note | None = None
    ) -> "Target":
        if found is None:
            return cls(name_key(name), problem=problem)
        return cls(found.key, tuple(found.former_keys), problem, overwrites)


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What an approval card says will happen. `lead`, `subject` and `rest` make its sentence."""

    lead: str = ""
    subject: str = ""
    rest: str = ""
    row_id: int | None = None  # The subject links to this row.
    cells: Sequence[tuple[str, str, str]] = ()  # Column, before, after.
    new_rows: Sequence[Sequence[tuple[str, str]]] = ()
    lines: Sequence[tuple[str, str]] = ()  # Added, removed or kept, and the line.
    heading: str = ""  # Of the quote.
    quote: str = ""
    futile: str = ""  # Why approving would change nothing, as a clause.
    denied: bool = False  # That is so because of a deny rule.
    is_final: bool = False  # It can't be undone.


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool(Action):
    """Declare a `WorkspaceTool` or an `OutsideTool` at the top of any module in this package."""

    line: str = ""  # In the prompt. Only routines have a tool without one.
    # A function is given the schema of a row, for each table that the agent may write. `table` is added.
    arguments: Mapping[str, Schema] | Callable[[Schema], Mapping[str, Schema]]
    optional: frozenset[str] = frozenset()  # The arguments that may be left out.
    off: str = ""  # Why no model is offered it now, as a clause.
    call_words: Callable[[Args], str]  # What follows “wants to”.
    target: Callable[[Context, Args], Target] = lambda context, args: Target()
    reads: bool = False  # It only reads.
    # For a call that must happen once in a run, what makes another one the same. Otherwise None.
    identity: Callable[[Args], object] = lambda args: None
    # The arguments that hold text which it stores or passes on, and which a model could have made up.
    content: tuple[str, ...] = ()
    # It takes all of a page's held calls at once, to spare queries. The default repeats `call_words`.
    previews: Callable[[Sequence[Approval]], Iterable[Preview]] | None = None
    # The present version of what a call overwrites, which the owner's own edit of the call is based on.
    as_it_stands: Callable[[Args], Seen] = lambda args: {}

    @property
    def is_per_table(self) -> bool:
        return callable(self.arguments)

    @property
    def writes(self) -> bool:
        return bool(self.line) and not (self.reads or self.exempt or self.is_question)

    def schema(self, table: str = "", columns: Sequence[str] = ()) -> Schema:
        """Returns the schema of its arguments, on the given table if it has one for each."""
        if callable(self.arguments):
            return closed({"table": {"const": table}, **self.arguments(closed(dict.fromkeys(columns, CELL)))})
        return closed(self.arguments, self.optional)


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkspaceTool(Tool):
    """`run` shares the transaction that saves its result. It raises Refused to fail and write nothing."""

    run: Callable[[Context, Step], Result]
    # Fills a cache before that transaction, which would keep other writers waiting. It changes nothing.
    prepare: Callable[[Context, Step], None] | None = None


@dataclass(frozen=True)
class Outside:
    """What an outside tool has in place of the database."""

    fetcher: Fetcher
    check_redirect: Callable[[str], None]  # Raises unless the rules let the call go on to this address.
    check_request: Callable[[str], None]  # The same, for what a page's scripts ask for.


@dataclass(frozen=True, kw_only=True, eq=False)
class OutsideTool(Tool):
    """`run` has a thread of its own and no database. `keep` shares the transaction that saves any result."""

    run: Callable[[Outside, Step], Result]
    keep: Callable[[Context, Step, Result], None] = lambda context, step, result: None
    default: Decision = Decision.ASK


@dataclass(frozen=True, kw_only=True)
class Family:
    """Tools that the owner adds, and that are therefore in the database. Declare it as a tool is."""

    name: str
    find: Callable[[str], Tool | None]  # Returns None, with no query, for a name that isn't of its kind.
    all: Callable[[], list[Tool]]


class Tools(Catalog[Tool]):
    """Lists the built-in tools, and also finds those of a family by name."""

    def __getitem__(self, name: str) -> Tool:
        if tool := self.found.get(name):
            return tool
        for family in FAMILIES.values():
            if tool := family.find(name):
                return tool
        raise KeyError(name)


FAMILIES = Catalog("agents.tools", Family)
TOOLS = Tools("agents.tools", Tool)


def added_tools() -> list[Tool]:
    return [tool for family in FAMILIES.values() for tool in family.all()]


def is_added(name: str) -> bool:
    """Says whether the name is of a tool that the owner adds, even if there is no such tool here."""
    return name not in TOOLS.found and name in TOOLS


def switched_on(names: Iterable[str]) -> list[Tool]:
    """Returns those of the tools that a model can be offered now, sorted by name."""
    return [tool for tool in map(TOOLS.__getitem__, sorted(names)) if not tool.off]


def model_tools() -> list[str]:
    """Returns the names of the built-in tools that a model can be given, sorted."""
    return sorted(name for name, tool in TOOLS.items() if tool.line)


def tool_choices() -> list[tuple[str, str]]:
    """Returns a form's choices among the tools that an agent can be given or refused."""
    tools = (*TOOLS.values(), *added_tools())
    return [(tool.name, tool.words.capitalize()) for tool in tools if tool.line and not tool.exempt]


def action_named(name: str) -> Action:
    """Returns what a stored rule or approval is about, even if there is no longer such a tool."""
    return ANY_ACTION if name == ANY else TOOLS.get(name) or Action(name=name, words=f"use {name}")


def call_words(name: str, args: Args) -> str:
    """Returns what follows “wants to”."""
    try:
        return TOOLS[name].call_words(args)
    except KeyError:
        return f"use {name}"
