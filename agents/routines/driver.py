"""A routine as the driver of a run."""

from collections.abc import Sequence

from django.db.models import Q

from agents.drivers.driver import Call, Driver, add_steps
from agents.models import Step
from agents.queries.wording import call_words
from agents.routines.base import READS, Routine, error_of
from agents.routines.digest import Digest
from agents.routines.fill import Fill
from agents.routines.gather import Gather
from agents.routines.watch_changes import ChangeWatch
from agents.routines.watch_prices import PriceWatch
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.tools.context import Context
from agents.tools.results import Result

ROUTINES: dict[str, type[Routine]] = {"gather": Gather, "watch": PriceWatch, "fill": Fill, "digest": Digest}


class RoutineDriver(Driver):
    waits = False

    def __init__(self) -> None:
        self._turn: Routine | None = None

    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        # Nothing can be done without the list of sources or rows, so only those reads hold the whole run.
        unread = Q(tool__in=READS) & ~Q(status=Step.Status.DONE)
        if step := context.run.steps.filter(unread | Q(status=Step.Status.PENDING)).first():
            if step.status in (Step.Status.HELD, Step.Status.PENDING):
                return []
            raise RunFailed(f"It could not {call_words(step.tool, step.args)}: {error_of(step)}.")
        routine = self._routine(context)
        return list(routine.next_calls(lease)) or [Call("finish", {"summary": routine.summary()})]

    def recorded(self, context: Context, step: Step, result: Result | None) -> None:
        if step.options.get("then") and step.status != Step.Status.HELD:
            add_steps(context.run, self._routine(context).after(step, result))

    def _routine(self, context: Context) -> Routine:
        if self._turn is None or self._turn.context is not context:
            agent = context.agent
            if not agent.routine or agent.routine != context.run.routine:
                raise RunFailed(f"The routine of {agent} was changed while this run was open.")
            changes = agent.routine_settings.get("look_for") == "changes"
            self._turn = (ChangeWatch if changes else ROUTINES[agent.routine])(context)
        return self._turn
