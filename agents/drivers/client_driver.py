"""An MCP client as the driver of a run."""

from collections.abc import Sequence

from agents.drivers.driver import Call, Driver
from agents.models import Run, Step
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.tools.context import Context
from workspace.text import counted


class ClientDriver(Driver):
    """The client saves its own calls as steps, so this only ends the run once all of them are settled.

    The next call opens it again. So no run is left open by a client that vanishes.
    """

    waits = False

    def pick(self, context: Context, lease: Lease) -> Sequence[Call]:
        run = context.run
        with lease.writing():
            if not run.steps.filter(status__in=(Step.Status.PENDING, Step.Status.HELD)).exists():
                summary = f"It made {counted(run.steps.count(), 'call')}."
                lifecycle.end_run(run=run, status=Run.Status.DONE, summary=summary)
        return ()
