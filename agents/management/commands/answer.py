from typing import Any

from django.core.management.base import CommandParser

from agents.actions import decisions
from agents.queries import inbox
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Answer an agent's question."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", type=int)
        parser.add_argument("text", nargs="+")

    def handle(self, *, text: list[str], **options: Any) -> None:
        run = decisions.answer(approval=inbox.find_approval(options["id"]), text=" ".join(text))
        self.stdout.write(f"Answered. Run {run.pk} of {run.agent} can go on.")
