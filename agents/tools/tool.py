"""How a tool declares itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agents.models import Step
from agents.tools.context import Context
from agents.tools.results import Result
from policies.facts import Origin
from workspace.models import Named, Note, Table
from workspace.notes import PART
from workspace.text import name_key


@dataclass(frozen=True)
class Target:
    """What a call acts on, as the rules see it."""

    key: str = ""
    former_keys: tuple[str, ...] = ()
    problem: str = ""  # Why the call must fail, so that the owner isn't asked about it.
    overwrites: Table | Note | None = None
    origin: Origin = Origin.OWNER

    @classmethod
    def named(
        cls, name: str, found: Named | None, *, problem: str = "", overwrites: Table | Note | None = None
    ) -> "Target":
        if found is None:
            return cls(name_key(name), problem=problem)
        return cls(found.key, tuple(found.former_keys), problem, overwrites)


@dataclass(frozen=True)
class Tool:
    """`run` shares the transaction that saves its result. It raises Refused to fail and write nothing."""

    run: Callable[[Context, Step], Result]
    target: Callable[[Context, Step], Target] = field(default=lambda context, step: Target())


def split_part(name: str) -> tuple[str, int]:
    """A title, an address or a query without its `#part=N`, and that N."""
    found = PART.search(name)
    return (name[: found.start()], int(found[1])) if found else (name, 1)
