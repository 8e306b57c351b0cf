"""Asking a run's model for one valid step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from agents.drivers.driver import Call
from agents.llm.client import complete
from agents.llm.replies import Reply
from agents.models import ModelServer
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.step_format import wire
from agents.step_format.parsing import Args, InvalidStep, Proposal, parse
from agents.step_format.schema import Schema
from agents.step_format.wire import Message, message

StandIn = Callable[[list[Message], Schema], Reply]
_stand_in: ContextVar[StandIn | None] = ContextVar("stand_in", default=None)


class NoValidStep(RunFailed):
    """The model's reply was invalid, and so was its retry."""

    def __init__(self, error: str, replies: list[Reply]) -> None:
        super().__init__(f"The model gave an invalid step twice: {error}.")
        self.error, self.replies = error, replies


@contextmanager
def answered_by(stand_in: StandIn) -> Iterator[None]:
    """Gives every request to this function in place of the model, so that training can record it."""
    token = _stand_in.set(stand_in)
    try:
        yield
    finally:
        _stand_in.reset(token)


def ask_for_step(
    server: ModelServer,
    messages: list[Message],
    schema: Schema,
    *,
    check: Callable[[Proposal], Args],
    lease: Lease,
    temperature: float | None = None,
) -> Call:
    """Asks for one valid step. `check` returns its arguments in full, or raises InvalidStep for one retry.

    Raises ServerBusy, a ModelError or NoValidStep.
    """
    lease.take_slot(server)
    replies: list[Reply] = []
    while True:
        if stand_in := _stand_in.get():
            reply = stand_in(messages, schema)
        else:
            reply = complete(server, messages, schema, temperature=temperature)
        replies.append(reply)
        try:
            call = _call_in(reply, check)
        except InvalidStep as error:
            lease.count(server, reply, invalid=True)
            if len(replies) > 1:
                raise NoValidStep(str(error), replies) from error
            messages = [*messages, message("user", wire.defuse(wire.INVALID_STEP.format(error=error)))]
        else:
            lease.count(server, reply, invalid=False)
            return replace(call, replies=replies)


def _call_in(reply: Reply, check: Callable[[Proposal], Args]) -> Call:
    if reply.cut_off:
        raise InvalidStep("the reply was too long and was cut off")
    proposal = parse(reply.text)
    return Call(proposal.tool, check(proposal), proposal.thought)
