"""What a tool is, and what it is given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from django.db.models import QuerySet

from agents.models import Agent, Run, Step
from agents.runs.lifecycle import find_run
from agents.tools.reads import Reads
from policies.decide import decide
from policies.facts import Facts
from policies.models import Decision, Rule
from policies.rules import rules_for
from policies.scopes import Scope, scope_of
from workspace import prepared
from workspace.history import Writer
from workspace.members import owner
from workspace.models import Note, Table
from workspace.tables import all_tables
from workspace.text import names_in

_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+", re.IGNORECASE)
_OVER = (Step.Status.DONE, Step.Status.FAILED, Step.Status.DENIED, Step.Status.CANCELLED)


@prepared.records
def _steps_after(run_id: int, number: int) -> QuerySet[Step]:
    return Step.objects.filter(run=run_id, number__gt=number).select_related("approval")


@prepared.records
def _pending(run_id: int) -> QuerySet[Step]:
    return Step.objects.filter(run=run_id, status=Step.Status.PENDING).select_related("approval")


@dataclass(frozen=True)
class Context:
    """A run as it is saved, with the scope and the rules as they stand."""

    run: Run
    steps: Sequence[Step]
    scope: Scope
    rules: Sequence[Rule]
    reads: Reads
    found: dict[int, Table] = field(default_factory=dict)  # By step: the table that the gate decided on.
    history: bool = True

    @classmethod
    def load(cls, run_id: int, *, history: bool = True, over: Sequence[Step] = ()) -> "Context":
        """Without `history` it has only the pending steps, so that a long run's turns don't get slower."""
        run, last = find_run(run_id), over[-1].number if over else 0
        steps = [*over, *_steps_after(run_id, last)] if history else _pending(run_id)
        for step in steps:
            step.run = run
        member = run.agent.member
        return cls(run, steps, scope_of(member), rules_for(member), Reads(steps), history=history)

    def reloaded(self) -> "Context":
        """Steps that are over change only in the lease holder's hands, and aren't read again."""
        over = list(takewhile(lambda step: step.status in _OVER, self.steps))
        return self.load(self.run.pk, history=self.history, over=over)

    @property
    def agent(self) -> Agent:
        return self.run.agent

    @property
    def about(self) -> str:
        """The role and the trigger."""
        return f"{self.agent.role}\n{self.run.trigger_text}"

    def owner_named(self, name: str) -> bool:
        """Whether the name is in the role, or in a trigger that no untrusted text shaped."""
        text = self.about if self.run.trusts_trigger else self.agent.role
        # The words inside an address name nothing.
        return names_in(text if _ADDRESS.search(name) else _ADDRESS.sub("|", text), name)

    def invents(self, *names: str) -> bool:
        """Whether a model made up any of these names. They would reach other agents' prompts."""
        return not self.run.routine and not all(map(self.owner_named, names))

    def tables(self) -> list[Table]:
        """Those in scope, sorted by name."""
        return [table for table in all_tables() if self.scope.columns(table)]

    def writable_columns(self, tables: Sequence[Table]) -> dict[str, list[str]]:
        """By table, for the step schema."""
        columns = {table.name: self.scope.columns(table, write=True) for table in tables}
        return {name: [column.name for column in found] for name, found in columns.items() if found}

    def may_read(self, subject: Table | Note) -> bool:
        """Whether the rules let it read this unasked. What they don't must not show through another tool."""
        facts = Facts(self.agent.member_id, f"{subject.KIND}_read", subject.key, tuple(subject.former_keys))
        return decide(self.rules, facts).decision == Decision.ALLOW

    def writer(self, step: Step) -> Writer:
        author = self.agent.member if step.proposed_args is None else owner()
        return Writer(author, self.run.changeset, self.run.untrusted, step.pk, self._source(step))

    def _source(self, step: Step) -> str:
        """The page behind a write: the last one fetched or, in a routine, the last for the same item."""
        fetches = (s for s in reversed(self.steps) if s.tool == "web_fetch" and s.status == Step.Status.DONE)
        fetches = (fetch for fetch in fetches if fetch.key == step.key)
        return next((str(fetch.args["url"]) for fetch in fetches if fetch.number < step.number), "")
