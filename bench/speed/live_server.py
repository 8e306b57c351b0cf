"""The real server, on a sandbox's data folder."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings

from agents import sandbox
from agents.actions.members import find_agent
from agents.models import Run
from agents.models.runs import OPEN
from agents.runs import lifecycle
from agents.teams.team_file import Spec
from bench.crashes import server
from bench.speed import clerk
from bench.speed.figures import expect


@dataclass(frozen=True)
class Scene:
    box: sandbox.Sandbox
    model: clerk.InstantModel

    @contextmanager
    def serving(self) -> Iterator[tuple[subprocess.Popen[str], server.Owner]]:
        """Starts the server and yields once the owner is signed in. A logged error spoils the figures."""
        command = (*server.THOLOS, "serve", "--port", "0", "--no-browser")
        with server.start(command, home=self.box.folder, site="") as process:
            try:
                owner = server.Owner()
                owner.visit(server.link_of(process))
                yield process, owner
            finally:
                process.terminate()
        expect("the list of the server's errors", server.errors_in(self.box.folder), [])


@contextmanager
def scene(*, clerks: int, more: Spec | None = None) -> Iterator[Scene]:
    # Beside the data folder, since a temporary folder may be in memory, where a commit costs nothing.
    with clerk.InstantModel() as model, sandbox.start(within=settings.THOLOS_HOME) as box:
        box.call(clerk.set_up, model.url, clerks=clerks, more=more)
        yield Scene(box, model)


def start_runs(names: list[str]) -> None:
    for name in names:
        lifecycle.run_now(agent=find_agent(name), message=clerk.MESSAGE)


def open_runs() -> int:
    return Run.objects.filter(status__in=OPEN).count()


def finished_runs() -> int:
    return Run.objects.filter(status=Run.Status.DONE).count()
