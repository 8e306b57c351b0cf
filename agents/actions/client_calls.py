"""An MCP client's calls. Each becomes a step of its session's run, which the loop then carries out."""

import json
import logging
import time
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError, transaction

from agents.drivers.driver import Call, add_steps
from agents.drivers.step_schema import checked_args, writable_columns
from agents.loop import foreground, runner
from agents.models import Agent, Run, Step
from agents.queries import inbox
from agents.routines.setup import source_lists
from agents.runs import leases, lifecycle, limits, statements
from agents.step_format import wire
from agents.step_format.parsing import Args, InvalidStep, load
from agents.tools.context import Context
from agents.tools.reads import CLIENT_REMEMBERS
from agents.tools.tool import TOOLS
from workspace import clock
from workspace.errors import Refused
from workspace.models import Changeset
from workspace.text import shorten

log = logging.getLogger(__name__)

RUN_SPAN = timedelta(hours=1)
MAX_CALLS = 10_000  # In one run.
MAX_ARGUMENTS = 2 * 1024 * 1024  # Characters of JSON.
PATIENCE_SECONDS, POLL_SECONDS = 20, 0.05


@dataclass(frozen=True)
class Session:
    """One client's connection. Its calls share a run for an hour, and what it has read for a day."""

    agent_id: int
    key: str
    name: str  # The timeline shows it.
    trusted: bool = False  # Nobody here knows what else a client has read, so only the owner can say this.


@dataclass(frozen=True)
class Called:
    step: Step
    was_waiting: bool = False  # The same call was held already, so no second one was saved.


def agent_of(session: Session) -> Agent:
    agent = Agent.objects.select_related("member").get(pk=session.agent_id)
    if agent.member.deleted:
        raise Refused(f"The owner has deleted {agent}, which this connection acts as.")
    return agent


def call(*, session: Session, tool: str, args: Args, version: int | None = None) -> Called:
    """Saves the call and has it carried out, held or denied. A refusal means that nothing was saved.

    A `version` stands in for a read of what the call overwrites.
    """
    agent = agent_of(session)
    foreground.refuse_if_paused(agent)
    context = Context(Run(agent=agent, client=session.key, changeset=Changeset()), source_lists)
    args = _checked(context, tool, args)
    seen = {key: [version, *now[1:]] for key, now in TOOLS[tool].as_it_stands(args).items() if version}
    if not TOOLS[tool].reads:
        if held := _held_already(agent, tool, args):
            return Called(held, was_waiting=True)
        _check_limits(context, _open_to(session) or context.run)
    return Called(carry_out(_save(session, agent, Call(tool, args, seen=seen))))


def find_call(*, session: Session, number: int) -> Step:
    own = Step.objects.filter(run__agent=agent_of(session), pk=number).exclude(run__client="")
    if step := own.first():
        return step
    raise Refused(f"There is no call {number}. Pass the `call` of a result that said it was waiting.")


def carry_out(step: Step) -> Step:
    """Returns the step once it is no longer pending, or as it is if that takes too long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while step.status == Step.Status.PENDING and time.monotonic() < deadline:
        try:
            had_turn = runner.advance(step.run_id) or leases.recover()
        except OperationalError as error:
            # The step is saved, so an error would invite the client to make it a second time.
            log.warning("Run %s could not go on: %s", step.run_id, error)
            break
        step = Step.objects.select_related("approval", "run").get(pk=step.pk)
        if step.status == Step.Status.PENDING and Context(step.run, source_lists).setup.paused:
            break
        time.sleep(0 if had_turn or step.status != Step.Status.PENDING else POLL_SECONDS)
    return step


def _checked(context: Context, tool: str, args: Args) -> Args:
    if len(text := json.dumps(args, ensure_ascii=False)) > MAX_ARGUMENTS:
        raise Refused(f"A call holds at most {MAX_ARGUMENTS // 2**20} MB. Send it in parts.")
    tables, hint = writable_columns(context.scope, context.setup.tables), ""
    if TOOLS[tool].is_per_table:
        if not (table := context.table(name := str(args.get("table", "")))):
            raise Refused(f"{wire.UNKNOWN_TABLE}: “{shorten(name, 100)}”. workspace_list names the tables.")
        if table.name not in tables:
            raise Refused("You may only read this table.")
        hint = f" The columns that you may write are: {', '.join(tables[table.name])}."
    try:
        return checked_args(tool, load(text), tools=[tool], tables=tables)
    except InvalidStep as error:
        raise Refused(f"Invalid arguments: {error}.{hint * ('unexpected' in str(error))}") from error


def _held_already(agent: Agent, tool: str, args: Args) -> Step | None:
    """Returns the same call if it waits for the owner and can still work, since clients retry."""
    waiting = inbox.pending().filter(member=agent.member_id, tool=tool).exclude(step__run__client="")
    same = inbox.previews([approval for approval in waiting if approval.args == args])
    return next((held.approval.step for held in same if not held.preview.futile), None)


def _check_limits(context: Context, run: Run) -> None:
    writes = run.changeset.changes.count() if run.pk else 0
    try:
        limits.check_run(run, context.setup.limits, writes=writes, zone=context.setup.zone)
    except limits.RestsUntil as rest:
        raise Refused(f"{run.agent} has reached its limit for today. The owner was told.") from rest
    except lifecycle.RunFailed as failed:
        raise Refused(
            f"This session has made more than {context.setup.limits.model_writes:,} writes within an hour. "
            "The owner was told, and can raise the limit."
        ) from failed


def _latest(session: Session, within: timedelta) -> Run | None:
    own = Run.objects.filter(agent=session.agent_id, client=session.key, created_at__gt=clock.now() - within)
    return own.select_related("agent__member", "changeset").order_by("-pk").first()


def _open_to(session: Session) -> Run | None:
    """Returns the run that takes the session's next call. A stopped, undone or trusted one won't."""
    run = _latest(session, RUN_SPAN)
    if run is None or run.status in (Run.Status.FAILED, Run.Status.STOPPED) or run.changeset.undos.exists():
        return None
    return run if run.untrusted or session.trusted else None


@transaction.atomic
def _save(session: Session, agent: Agent, made: Call) -> Step:
    # Calls that come side by side share one run. It is then locked, as its worker and an undo lock it.
    Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
    if earlier := _latest(session, CLIENT_REMEMBERS):
        Run.objects.select_for_update().get(pk=earlier.pk)
    if run := _open_to(session):
        idle = Run.objects.filter(pk=run.pk, status__in=(Run.Status.DONE, Run.Status.WAITING))
        idle.update(status=Run.Status.QUEUED, due_at=clock.now(), ended_at=None, notice="", summary="")
    else:
        run = lifecycle.queue_run(
            agent=agent,
            trigger=Run.Trigger.CLIENT,
            text=f"{session.name} over MCP",
            client=session.key,
            untrusted=not session.trusted or bool(earlier and earlier.untrusted),
            workers=False,
        )
    context = Context(run, source_lists)
    context.last_number = statements.look_at(run).last_step
    if context.last_number >= MAX_CALLS:
        raise Refused(f"A session makes at most {MAX_CALLS:,} calls within an hour. Try again later.")
    add_steps(context, [made])
    return context.steps[-1]
