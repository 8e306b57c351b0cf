"""A step-by-step agent that makes no wrong move."""

from collections.abc import Mapping, Sequence

from agents.drivers import prompt
from agents.drivers.driver import Call, Conversation
from agents.drivers.model_request import ask_for_step
from agents.drivers.step_schema import checked
from agents.runs.leases import Lease
from agents.step_format.schema import Schema, closed, step_of
from agents.tools.context import Context

Move = tuple[str, Schema]


class Guided(Conversation):
    """An ordinary conversation, in which the schema leaves the model only the right move.

    So it costs the least that a step-by-step agent could: no wrong turn, and no look for what it has seen.
    """

    def __init__(self, moves: Sequence[Move]) -> None:
        self.moves = [*moves, ("finish", closed({"summary": {"const": "Done."}}))]

    def propose(self, context: Context, lease: Lease) -> Call:
        self.begin(context, lease)
        tool, args = self.moves[len(context.steps)]
        return ask_for_step(
            context.setup.server,
            prompt.history(context.run, context.steps),
            {"anyOf": [step_of(tool, args)]},
            check=lambda step: checked(context, step.tool, step.args),
            lease=lease,
        )


def fixed(free: Mapping[str, Schema] = {}, /, **args: object) -> Schema:
    return closed({name: {"const": value} for name, value in args.items()} | dict(free))
