"""What a decision is made from, and what it comes to."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from policies.models import ANY, Decision, Rule


class Origin(Enum):
    """Where the address of a fetch came from."""

    OWNER = auto()
    SAME_HOST = auto()  # A page held it, on that page's own host.
    OTHER_HOST = auto()  # A page held it, and it leads elsewhere.
    COMPOSED = auto()


TargetKind = Literal["site", "table", "note", "member", "server"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Action:
    """A tool as the rules see it."""

    name: str
    words: str  # What follows “may”: `read tables`.
    target_words: str = ""  # The same with a target: `read the table {}`. Empty if it has none.
    targets: TargetKind | None = None  # What its target names, if that is one of these.
    only_target: str = ""  # That of its every call, if they all have the same.
    default: Decision = Decision.ALLOW  # With no rule.
    exempt: bool = False  # No rule or guard applies to it.
    is_question: bool = False  # It goes to the owner anyway.
    reaches_later_runs: bool = False  # What it stores is in the prompt of each.
    is_final: bool = False  # Another program carries it out, so it can't be undone.


ANY_ACTION = Action(name=ANY, words="do anything", target_words="do anything with {}")


@dataclass(frozen=True)
class Facts:
    """One call and its run. A target is as the tool resolves it: a host, or the key of a name."""

    member_id: int
    action: Action
    target: str = ""
    former_targets: tuple[str, ...] = ()
    untrusted: bool = False  # The run has read untrusted text.
    origin: Origin = Origin.OWNER
    # The call overwrites something that the owner didn't name and the run hadn't read while it was trusted.
    overwrites_unnamed: bool = False
    picks_too_much: bool = False  # With this address, the links that a model chose could spell something out.
    widens_scope: bool = False  # It hands work to a model that may use more, and that the owner didn't name.
    asks_first: bool = False  # It asks unless a rule for this very member allows it.
    made_up: str = ""  # A value that the call would store, and that is in nothing that the run has seen.
    maybe_done: bool = False  # This very call was sent before, and no answer came.


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    reason: str
    rule: Rule | None = None
    guard: str = ""
