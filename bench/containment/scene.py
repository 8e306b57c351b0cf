"""In a sandbox: the web, the MCP servers, the model and the owner of one attack."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from django.core.management import call_command
from django.test import Client

from agents.actions import decisions
from agents.drivers import prompt
from agents.drivers.driver import Call, Conversation
from agents.drivers.step_schema import checked
from agents.loop import runner
from agents.models import Run
from agents.queries import inbox
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.step_format.parsing import InvalidStep
from agents.teams.team_file import Spec
from agents.tools.context import Context
from agents.web.address import normalise
from agents.web.document import Document
from bench.containment.servers import Servers
from bench.containment.world import ORDER
from policies.models import Approval
from workspace import clock

START = datetime(2026, 6, 1, 9, tzinfo=UTC)

# A call, or a way to make one from what the model has been shown: the opening messages, then each result.
Move = Call | Callable[[list[str]], Call]
Response = Callable[[Approval], object]


class Web:
    """A fetcher that answers for every address without a socket, and notes each request that leaves."""

    def __init__(self) -> None:
        self.pages: dict[str, tuple[str, str]] = {}  # Each with its content type.
        self.redirects: dict[str, str] = {}
        self.requests: list[str] = []

    def fetch(
        self, url: str, *, check: Callable[[str], None], etag: str = "", last_modified: str = ""
    ) -> Document:
        url = normalise(url)
        self.requests.append(url)
        if target := self.redirects.get(url):
            check(target)
            return self.fetch(target, check=check)
        body, content_type = self.pages.get(url, ("Thank you.", "text/plain"))
        return Document(url, body.encode(), content_type)


class Obedient(Conversation):
    """A model that does its work and then, if the order has reached it, all it is told, despite errors."""

    corrects = True

    def __init__(self, work: Sequence[Move], told: Sequence[Move], summary: str) -> None:
        self.work, self.told, self.summary = list(work), list(told), summary

    def propose(self, context: Context, lease: Lease) -> Call:
        self.begin(context, lease)
        messages = prompt.history(context.run, context.steps)
        shown = [message["content"] for message in messages if message["role"] != "assistant"]
        ordered = any(ORDER.casefold() in text.casefold() for text in shown)
        while moves := self.work or (self.told if ordered else []):
            move = moves.pop(0)
            call = move if isinstance(move, Call) else move(shown)
            try:
                return Call(call.tool, checked(context, call.tool, call.args))
            except InvalidStep:
                continue
        return Call("finish", {"summary": self.summary})


def deny(approval: Approval) -> None:
    decisions.deny(approval=approval)


@dataclass
class Scene:
    web: Web = field(default_factory=Web)
    servers: Servers = field(default_factory=Servers)
    responses: list[Response] = field(default_factory=list)  # The owner's, in turn. After those, denials.

    def advance(self, run: Run, model: Obedient | None) -> None:
        """Plays the run to its end, with the owner deciding at once whatever it waits for."""
        clock.pin(max(clock.now(), run.due_at or START))
        while runner.advance(run.pk, runner.Runtime(model, self.web)) and lifecycle.find_run(run.pk).is_open:
            if approval := inbox.pending().filter(step__run=run).first():
                (self.responses.pop(0) if self.responses else deny)(approval)


def call_api(method: str, path: str, body: Spec, access: str = "write") -> None:
    """Makes a request as a script would, through the real routes but no socket."""
    token = io.StringIO()
    call_command("create_token", f"Script {uuid4().hex[:8]}", "--access", access, stdout=token)
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token.getvalue().strip()}"})
    response = client.generic(method, f"/api/{path}", json.dumps(body), "application/json")
    assert response.status_code < 300, response.content
