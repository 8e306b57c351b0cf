"""A routine as the driver of a run."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from agents.drivers.driver import Call, Driver, add_steps
from agents.models import Step
from agents.routines.routine import ROUTINES
from agents.routines.setup import missing_teammates, problems_with, settings_and_table
from agents.routines.turn import Turn
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.runs.options import Options
from agents.tools.context import Context
from agents.tools.results import Result
from agents.tools.tool import TOOLS, WorkspaceTool, call_words


class RoutineDriver(Driver):
    waits = False

    def __init__(self) -> None:
        self._latest: tuple[int, Turn[Any]] | None = None

    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        # Nothing can be done without the list of sources or rows, so only those reads hold the whole run.
        reads = [name for name, tool in TOOLS.items() if tool.reads and isinstance(tool, WorkspaceTool)]
        unread = Q(tool__in=reads) & ~Q(status=Step.Status.DONE)
        if step := context.run.steps.filter(unread | Q(status=Step.Status.PENDING)).first():
            if step.status in (Step.Status.HELD, Step.Status.PENDING):
                return []
            raise RunFailed(f"It could not {call_words(step.tool, step.args)}: {step.error}.")
        turn = self._turn(context)
        if calls := list(turn.next_calls(lease)) or list(turn.last_calls(lease)):
            return calls
        # Its own part is done first, so that nothing is missed until the owner has seen to this.
        if missing := missing_teammates(turn.settings):
            raise RunFailed(f"{missing[0]} Edit {context.agent} to put its routine right.")
        return [Call("finish", {"summary": turn.summary()})]

    def recorded(self, context: Context, step: Step, result: Result | None) -> None:
        if step.status != Step.Status.HELD and (then := Options.of(step).then):
            add_steps(context, list(getattr(self._turn(context), f"after_{then}")(step, result)))

    def _turn(self, context: Context) -> Turn[Any]:
        if self._latest is None or self._latest[0] != context.turn:
            agent = context.agent
            if not agent.routine or agent.routine != context.run.routine:
                raise RunFailed(f"The routine of {agent} was changed while this run was open.")
            settings, table = settings_and_table(agent)
            if found := list(problems_with(settings, table, context.scope)):
                raise RunFailed(f"{' '.join(found[:3])} Edit {agent} to put its routine right.")
            assert table, "a missing table is a problem"
            self._latest = context.turn, ROUTINES[agent.routine].steps(context, settings, table)
        return self._latest[1]
