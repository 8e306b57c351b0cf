from typing import Any

from django.core.management.base import CommandParser

from agents.actions import decisions
from agents.loop import runner
from agents.queries import inbox
from workspace.command import TholosCommand
from workspace.text import printable


class Command(TholosCommand):
    help = "Approve, deny or always allow a held call."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int)
        parser.add_argument("decision", type=str.lower, choices=["approve", "deny", "always"])
        parser.add_argument("--reason", default="", help="With deny: what the agent is told.")

    def handle(self, *, decision: str, reason: str, **options: Any) -> None:
        approval = inbox.find_approval(options["id"])
        futile = decision != "deny" and inbox.previews([approval])[0].preview.futile
        if decision == "deny":
            run = decisions.deny(approval=approval, reason=reason)
        elif decision == "always":
            run = decisions.always_allow(approval=approval)
        else:
            run = decisions.approve(approval=approval)
        if run.client:
            # It needs no model, and neither its client nor a server may be there to carry it out.
            runner.advance(run.pk)
        self.stdout.write(
            f"Number {approval.pk} is {approval.status}. Run {run.pk} of {run.agent} can go on."
        )
        if futile:
            self.stdout.write(printable(f"But nothing will change: {futile}."))
