"""What picks a run's next steps. A driver works from saved state alone, so any process can carry on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from agents.drivers import prompt
from agents.llm.replies import Reply
from agents.models import Run, Step
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.step_format.parsing import Args, InvalidStep, checked_args
from agents.step_format.wire import TOOL_LINES
from agents.tools.context import Context
from agents.tools.results import Result
from workspace import bulk, prepared
from workspace.models import Table


@dataclass(frozen=True)
class Call:
    tool: str
    args: Args
    thought: str = ""
    key: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    repeated: bool = False
    replies: Sequence[Reply] = ()  # What the model was asked for it, an invalid first try included.


@prepared.rows
def _last_number(run_id: int) -> QuerySet[Step, tuple[int]]:
    return Step.objects.filter(run=run_id).order_by("-number").values_list("number")[:1]


def add_steps(run: Run, calls: Sequence[Call]) -> None:
    """Save the calls as the run's next steps. Call it while holding the lease."""
    if not calls:
        return
    last = max((number for (number,) in _last_number(run.pk)), default=0)
    bulk.create(
        Step(
            run=run,
            number=number,
            tool=call.tool,
            args=call.args,
            thought=call.thought,
            key=call.key,
            options=dict(call.options),
            repeated=call.repeated,
            prompt_tokens=call.replies[0].tokens_in if call.replies else 0,
            tokens_in=sum(reply.tokens_in for reply in call.replies),
            tokens_out=sum(reply.tokens_out for reply in call.replies),
            tokens_cached=sum(reply.tokens_cached for reply in call.replies),
            model_seconds=sum(reply.seconds for reply in call.replies),
        )
        for number, call in enumerate(calls, last + 1)
    )


class Driver(ABC):
    waits = True
    """Whether a held step holds the whole run. If not, its context has only the pending steps."""

    @abstractmethod
    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        """One or more valid calls that don't depend on each other. No step is pending when this is asked.

        With none, the run waits for the owner.
        """

    def recorded(self, context: Context, step: Step, result: Result | None) -> None:  # noqa: B027
        """Called in the transaction that saves a step's outcome, for whatever must commit with it.

        `result` is None unless the step was carried out.
        """


class Conversation(Driver):
    """One step at a time, in the step format, within the agent's step limit."""

    @abstractmethod
    def propose(self, context: Context, lease: Lease) -> Call: ...

    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        if len(context.steps) >= context.agent.max_steps:
            raise RunFailed(f"It reached its limit of {context.agent.max_steps} steps without finishing.")
        call = self.propose(context, lease)
        if not context.steps or (context.steps[-1].tool, context.steps[-1].args) != (call.tool, call.args):
            return [call]
        if context.steps[-1].repeated:
            raise RunFailed(f"It was stuck: it made the same {call.tool} call three times in a row.")
        return [Call(call.tool, call.args, call.thought, repeated=True, replies=call.replies)]

    def begin(self, context: Context, lease: Lease) -> None:
        """Write the opening messages, once."""
        run = context.run
        if not run.system_message:
            opening = prompt.opening(context)
            run.system_message, run.first_message = opening.system, opening.first
            with lease.writing(system_message=opening.system, first_message=opening.first):
                if opening.untrusted or not run.trusts_trigger:
                    lifecycle.distrust(run)


def checked(context: Context, tool: str, args: Args, tables: Sequence[Table] | None = None) -> Args:
    """The arguments in full, if the agent's schema takes them. Raises InvalidStep."""
    columns = context.writable_columns(context.tables() if tables is None else tables)
    return checked_args(
        tool, args, tools=TOOL_LINES if context.run.routine else context.agent.tools, tables=columns
    )


class Script(Conversation):
    """Plays given steps, such as a scenario's reference solution."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls

    def propose(self, context: Context, lease: Lease) -> Call:
        self.begin(context, lease)
        done = len(context.steps)
        if done >= len(self.calls):
            raise RunFailed("The script ended without finishing.")
        call = self.calls[done]
        try:
            return Call(call.tool, checked(context, call.tool, call.args), call.thought)
        except InvalidStep as error:
            raise RunFailed(f"Step {done + 1} of the script is invalid: {error}.") from error
