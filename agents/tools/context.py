"""What drivers and tools are given: a run in a worker's hands."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from agents.models import Agent, Run, Step
from agents.runs.setup import Setup
from agents.runs.statements import Look, look_at
from agents.step_format.parsing import texts_in
from agents.tools.reads import ClientReads, Reads
from agents.tools.source_lists import SourceList
from policies.decide import decide
from policies.facts import Action, Facts
from policies.models import Decision
from policies.scopes import Scope
from workspace.history import Writer
from workspace.members import owner
from workspace.models import Named, Table
from workspace.text import name_key, names_in

_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+", re.IGNORECASE)


class Context:
    """A run, its steps, and what the owner has set as of this turn."""

    def __init__(
        self,
        run: Run,
        source_lists: Callable[[], Sequence[SourceList]],
        *,
        history: bool = True,
        corrects: bool = False,
    ) -> None:
        """Starts with no steps. Without `history` it keeps only pending ones, so turns don't get slower.

        With `corrects`, a model's repeats, made-up values and false claims are caught.
        """
        self.run, self._source_lists, self._history = run, source_lists, history
        self._lists: tuple[int, Sequence[SourceList]] | None = None
        self.corrects = corrects
        self.steps: list[Step] = []
        self.last_number = self.turn = 0
        self.pages_read: dict[str, str] = {}  # By step key, the address of the last page fetched.
        self._stamp: object = None

    def load_steps(self) -> None:
        saved = self.run.steps.select_related("approval")
        self.steps = list(saved if self._history else saved.filter(status=Step.Status.PENDING))
        fetches = saved.filter(tool="web_fetch", status=Step.Status.DONE).values_list("key", "args")
        self.pages_read = {key: args["url"] for key, args in fetches}

    def begin_turn(self) -> Look:
        """Catches up with what the owner has changed, and with the steps of earlier workers."""
        look = look_at(self.run)
        if look.stamp != self._stamp:
            self._stamp, self.setup = look.stamp, Setup(self.run.agent_id)
            self.run.agent = self.agent
        if look.last_step != self.last_number:
            self.load_steps()
        self.steps = self.steps if self._history else self.pending()
        self.last_number, self.turn = look.last_step, self.turn + 1
        return look

    @cached_property
    def setup(self) -> Setup:
        return Setup(self.run.agent_id)

    def source_lists(self) -> Sequence[SourceList]:
        if self._lists is None or self._lists[0] != self.turn:
            self._lists = self.turn, self._source_lists()
        return self._lists[1]

    def pending(self) -> list[Step]:
        return [step for step in self.steps if step.status == Step.Status.PENDING]

    def done(self, tool: str) -> list[Step]:
        return [step for step in self.steps if step.tool == tool and step.status == Step.Status.DONE]

    def shown(self) -> str:
        """Returns all that its model has been told or has read, less the errors that quote its own words."""
        results = ((step.result or {}) | {"error": ""} for step in self.steps)
        return "\n".join(texts_in([self.run.system_message, *self.told(), *results]))

    def told(self) -> list[object]:
        """Returns the first message, and what the earlier turns said and did."""
        turns = self.run.earlier_turns
        calls = ([step["args"], step["result"]] for turn in turns for step in turn["steps"])
        return [*([turn["opening"], turn["answer"]] for turn in turns), *calls, self.run.first_message]

    @property
    def agent(self) -> Agent:
        return self.setup.agent

    @property
    def scope(self) -> Scope:
        return self.setup.scope

    @property
    def reads(self) -> Reads:
        return Reads(self.steps)

    def reads_for(self, step: Step) -> Reads:
        """Returns the reads that let this step overwrite something."""
        return ClientReads(step) if self.run.client else self.reads

    @property
    def about(self) -> str:
        """Returns the role, the owner's earlier messages and the trigger."""
        return "\n".join([self.agent.role, *self.run.earlier_words, self.run.trigger_text])

    def owner_named(self, name: str) -> bool:
        """Says whether the name is in the role, or in a message or trigger that no untrusted text shaped."""
        text = self.about if self.run.trusts_trigger else self.agent.role
        # The words inside an address name nothing.
        return names_in(text if _ADDRESS.search(name) else _ADDRESS.sub("|", text), name)

    def invents(self, *names: str) -> bool:
        """Says whether a model made up any of these names. They would reach other agents' prompts."""
        return not self.run.routine and not all(map(self.owner_named, names))

    def table(self, name: str) -> Table | None:
        """Returns the table of that name, if it is in scope."""
        key = name_key(name)
        return next((table for table in self.setup.tables if table.key == key), None)

    def may(self, action: Action, subject: Named) -> bool:
        """Says whether the rules allow this unasked. What they don't must not show through another tool."""
        facts = Facts(self.agent.member_id, action, subject.key, tuple(subject.former_keys))
        return decide(self.setup.rules, facts).decision == Decision.ALLOW

    def writer(self, step: Step) -> Writer:
        author = self.agent.member if step.proposed_args is None else owner()
        page = step.options.get("page") or self.pages_read.get(step.key, "")
        return Writer(author, self.run.changeset, self.run.untrusted, step.pk, page)
