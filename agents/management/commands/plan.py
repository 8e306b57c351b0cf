from argparse import ArgumentParser
from typing import Any

from agents.llm.servers import default_server
from agents.teams.plans.proposing import proposal
from agents.teams.plans.recipes import RECIPES
from agents.teams.plans.sight import look
from agents.teams.plans.wish import wish_in
from agents.teams.plans.wording import first_rows, in_words
from workspace.command import TholosCommand
from workspace.text import printable


class Command(TholosCommand):
    help = "Propose a chore for an address, or for a sentence that has one. It changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sentence", nargs="+")
        parser.add_argument(
            "--recipe", choices=RECIPES, type=str.lower, help="The kind of chore, if it guesses wrong."
        )
        parser.add_argument("--json", action="store_true", help="Print its team file, for load_team.")

    def handle(self, *, sentence: list[str], recipe: str | None, json: bool, **options: Any) -> None:
        wish = wish_in(" ".join(sentence))
        plan = proposal(wish, look(wish.addresses[0]), recipe=recipe or "", server=default_server())
        spec = plan.checked()
        for remark in plan.remarks:
            self.stderr.write(printable(remark))
        if json:
            self.write_json(spec)
            return
        rows = (" | ".join(row) for row in first_rows(plan))
        ending = "To start it, save what --json prints and give that file to `tholos load_team`."
        self.stdout.write("\n".join(map(printable, [*in_words(plan, spec), "", *rows, "", ending])))
