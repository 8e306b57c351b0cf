"""Sites on loopback, and a starter team that knows no others."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.conf import settings

from agents.actions.members import find_agent
from agents.loop import foreground, runner
from agents.models import Run
from agents.runs import lifecycle
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from agents.teams.team_file import Spec
from bench.loopback import HOST, Handler, Server
from workspace.errors import Refused


@contextmanager
def site(pages: Mapping[str, bytes], *, delay: float = 0, posts: list[str] | None = None) -> Iterator[str]:
    """Serves the pages by path, and yields the base address. The fetcher takes each port for a host.

    A POST, as to a model, is noted in `posts` and refused.
    """

    class Pages(Handler):
        def do_GET(self) -> None:
            time.sleep(delay)
            self.reply(pages.get(self.path, b""), status=200 if self.path in pages else 404)

        def do_POST(self) -> None:
            if posts is not None:
                posts.append(self.path)
            self.send_error(404)

    with Server(Pages) as server:
        yield server.address


def starter(name: str, *, sites: Sequence[str], sources: Sequence[str] = ()) -> Spec:
    """Lets this sandbox fetch the sites. Returns the team's file, with its sources and rules replaced."""
    settings.THOLOS_FETCH_ALLOW = [address.removeprefix("http://") for address in sites]
    spec = starter_specs()[name] | {"rules": [{"tool": "web_fetch", "match": HOST, "decision": "allow"}]}
    for note in spec.get("notes", ()):
        if note["title"] == "Sources":
            note["body"] = "\n".join(sources)
    return spec


def load(spec: Spec) -> None:
    load_team(spec=spec, name="Bench")


def finish(run: Run, runtime: runner.Runtime | None = None) -> None:
    run = foreground.follow(run.pk, runtime or runner.Runtime())
    if run.status != Run.Status.DONE:
        raise Refused(f"The run of {run.agent} is {run.status}: {run.error or run.notice}")


def run_agent(name: str, runtime: runner.Runtime | None = None) -> None:
    finish(lifecycle.run_now(agent=find_agent(name), workers=False), runtime)
