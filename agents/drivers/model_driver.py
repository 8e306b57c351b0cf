"""The model as a driver."""

from dataclasses import replace

from agents.drivers import prompt
from agents.drivers.advice import ADVICE
from agents.drivers.driver import Call, Conversation
from agents.drivers.model_request import NoValidStep, ask_for_step
from agents.drivers.steering import Steering
from agents.drivers.step_schema import checked, step_schema, writable_columns
from agents.llm.errors import Overflow
from agents.models import ModelServer, Step
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.step_format.schema import Schema
from agents.tools.context import Context
from agents.tools.control import INVALID_REPLY
from agents.tools.tool import switched_on
from workspace.models import Table

# Few enough for JSON and for most scripts other than Latin, so that the estimate errs on the safe side.
CHARACTERS_A_TOKEN = 2.5
EARLIER_TURNS_SHARE = 0.25
MOST_REDRAWS = 2


class ModelDriver(Conversation):
    """Uses the agent's own model and temperature unless given others. Without `steers` it gets no help."""

    def __init__(
        self, server: ModelServer | None = None, temperature: float | None = None, *, steers: bool = True
    ) -> None:
        self.server, self.temperature, self.corrects = server, temperature, steers

    def propose(self, context: Context, lease: Lease) -> Call:
        server = self.server or context.setup.server
        # First, so that a run which had to queue for its server opens on the workspace as it is by then.
        lease.take_slot(server)
        room = int((server.context - server.max_tokens) * CHARACTERS_A_TOKEN * EARLIER_TURNS_SHARE)
        self.begin(context, lease, ADVICE if self.corrects and not server.is_tuned else "", room)
        if _next_prompt_tokens(context) + server.max_tokens > server.context:
            _trim(context, lease)
        tables = _tables(context, lease)
        if not self.corrects or server.json_mode != ModelServer.JsonMode.SCHEMA:
            whole = step_schema(context.agent.tools, writable_columns(context.scope, tables))
            return self._ask(context, lease, server, whole)
        steering, repeats = Steering(context, tables), list[Call]()
        call = self._ask(context, lease, server, steering.schema())
        # No schema can say “any text but that”, so a repeat is asked for again, without its tool.
        while steering.is_repeat(call) and len(repeats) < MOST_REDRAWS:
            repeats.append(call)
            again = self._ask(context, lease, server, steering.schema(but=repeats))
            call = replace(again, replies=[*call.replies, *again.replies])
        return call

    def _ask(self, context: Context, lease: Lease, server: ModelServer, schema: Schema) -> Call:
        while True:
            try:
                return ask_for_step(
                    server,
                    prompt.history(context.run, context.steps),
                    schema,
                    check=lambda step: checked(context, step.tool, step.args),
                    lease=lease,
                    temperature=self.temperature,
                )
            except NoValidStep as invalid:
                return Call(INVALID_REPLY.name, {"error": invalid.error}, replies=invalid.replies)
            except Overflow as error:
                if not _trim(context, lease):
                    raise RunFailed(
                        f"Even without its older results, the run doesn't fit the context of {server.name}. "
                        "Give the model a larger context, or shorten the role or the task."
                    ) from error


def _tables(context: Context, lease: Lease) -> list[Table]:
    """Returns the tables that a step's schema may name."""
    listed = {table.pk for table in prompt.listed_tables(context)}
    tables = [table for table in context.setup.tables if table.pk in listed or context.reads.has_table(table)]
    # A table or a tool that came meanwhile isn't in the prompt, but some servers show the model its schema.
    is_served = any(tool.is_final for tool in switched_on(context.agent.tools))
    if not context.run.untrusted and (is_served or any(table.untrusted for table in tables)):
        with lease.writing():
            lifecycle.distrust(context.run)
    return tables


def _next_prompt_tokens(context: Context) -> float:
    """Estimates the next prompt's size, for servers that would drop messages rather than refuse them."""
    if not context.steps:
        return 0
    last = context.steps[-1]
    added = prompt.messages_of([last])
    return last.prompt_tokens + sum(len(message["content"]) for message in added) / CHARACTERS_A_TOKEN


def _trim(context: Context, lease: Lease) -> bool:
    """Drops the older half of the earlier turns or else of the results, and the last turn only after those.

    The newest result stays. Half, since each trim empties the cache.
    """
    kept, turns = [step for step in context.steps[:-1] if not step.trimmed], context.run.earlier_turns
    if len(turns) > 1 or (turns and not kept):
        context.run.carried = turns[(len(turns) + 1) // 2 :]
        with lease.writing(carried=context.run.carried):
            return True
    dropped = kept[: (len(kept) + 1) // 2]
    for step in dropped:
        step.trimmed = True
    with lease.writing():
        Step.objects.bulk_update(dropped, ["trimmed"])
    return bool(dropped)
