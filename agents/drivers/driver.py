"""What picks a run's next steps. A driver works from saved state alone, so any process can carry on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agents.drivers import earlier_turns, prompt
from agents.drivers.step_schema import checked
from agents.llm.replies import Reply
from agents.models import Step
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.runs.options import Options
from agents.step_format.parsing import Args, InvalidStep
from agents.tools.context import Context
from agents.tools.reads import Seen
from agents.tools.results import Result
from agents.tools.tool import TOOLS, call_words
from workspace import bulk
from workspace.text import shorten


@dataclass(frozen=True)
class Call:
    tool: str
    args: Args
    thought: str = ""
    key: str = ""
    options: Options | None = None  # A routine's.
    repeated: bool = False
    replies: Sequence[Reply] = ()  # What the model was asked for it, an invalid first try included.
    seen: Seen = field(default_factory=dict)  # The versions that a client says it has read.


def add_steps(context: Context, calls: Sequence[Call]) -> None:
    """Saves the calls as the run's next steps. Call it while holding the lease."""
    steps = [
        Step(
            run=context.run,
            number=number,
            tool=call.tool,
            args=call.args,
            thought=call.thought,
            key=call.key,
            options=call.options.stored() if call.options else {},
            repeated=call.repeated,
            seen=call.seen,
            prompt_tokens=call.replies[0].tokens_in if call.replies else 0,
            tokens_in=sum(reply.tokens_in for reply in call.replies),
            tokens_out=sum(reply.tokens_out for reply in call.replies),
            tokens_cached=sum(reply.tokens_cached for reply in call.replies),
            model_seconds=sum(reply.seconds for reply in call.replies),
        )
        for number, call in enumerate(calls, context.last_number + 1)
    ]
    bulk.create(steps)
    context.steps += steps
    context.last_number += len(steps)


class Driver(ABC):
    waits = True
    """Whether a held step holds the whole run. If not, its context has only the pending steps."""
    corrects = False
    """Whether the gate catches repeated writes, made-up values and false claims."""

    @abstractmethod
    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        """Returns valid calls that don't depend on each other, or none to wait for the owner.

        No step is pending when this is asked.
        """

    def recorded(self, context: Context, step: Step, result: Result | None) -> None:  # noqa: B027
        """Writes whatever must commit with a step's outcome, in the transaction that saves it.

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
        previous = [(step.tool, step.args) for step in context.steps[-1:]]
        if previous != [(call.tool, call.args)] or not TOOLS[call.tool].line:
            return [call]
        if context.steps[-1].repeated:
            words = shorten(call_words(call.tool, call.args), 200)
            raise RunFailed(f"It was stuck: it tried to {words} three times in a row.")
        return [replace(call, repeated=True)]

    def begin(self, context: Context, lease: Lease, advice: str = "", room: int = earlier_turns.ROOM) -> None:
        """Writes the opening messages, once. The earlier turns among them get `room` characters."""
        run = context.run
        if not run.system_message:
            run.carried = earlier_turns.carried_into(context, room) or None
            opening = prompt.opening(context)
            run.system_message, run.first_message = advice + opening.system, opening.first
            with lease.writing(
                system_message=run.system_message, first_message=run.first_message, carried=run.carried
            ):
                if opening.untrusted or not run.trusts_trigger:
                    lifecycle.distrust(run)


class Script(Conversation):
    """Plays given steps, such as a scenario's reference solution."""

    def __init__(self, calls: Sequence[Call], *, corrects: bool = False) -> None:
        self.calls, self.corrects = calls, corrects

    def propose(self, context: Context, lease: Lease) -> Call:
        self.begin(context, lease)
        # A `finish` that was sent back is given again.
        done = sum(step.tool != "finish" for step in context.steps)
        if done >= len(self.calls):
            raise RunFailed("The script ended without finishing.")
        call = self.calls[done]
        try:
            return Call(call.tool, checked(context, call.tool, call.args), call.thought)
        except InvalidStep as error:
            raise RunFailed(f"Step {done + 1} of the script is invalid: {error}.") from error
