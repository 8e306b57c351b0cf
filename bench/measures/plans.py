"""How many sentences come to the right plan. The sentences and their plans are model-written."""

import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rich.console import Console

from agents.management.model_options import add_model_options
from agents.models import ModelServer
from agents.teams.plans.proposing import proposal
from agents.teams.plans.sight import Sight, sight_of
from agents.teams.plans.wish import wish_in
from agents.teams.team_file import Spec, read_json
from agents.web.document import Document
from agents.web.reading import read
from bench.player_options import player
from workspace.command import TholosCommand
from workspace.text import one_line

SENTENCES = Path(__file__).parents[1] / "plan_sentences.json"


def _listing(facts: str) -> str:
    cards = (f"<li><h2><a href=/{n}>The entry number {n}</a></h2>{facts.format(n=n)}" for n in range(2, 8))
    return f"<h1>Results</h1><ul>{''.join(cards)}</ul><a href=?page=2>Next</a>"


PAGES = {
    "flats": _listing("<p>{n}0 m² · {n} rooms<p>{n}50 €"),
    "jobs": _listing("<p class=company>The firm number {n}"),
    "goods": _listing("<p>{n}0 €"),
    "product": '<h1>Kettle</h1><script type="application/ld+json">{"@type": "Product", "name": "Kettle", '
    '"offers": {"price": "59", "priceCurrency": "EUR"}}</script><p>It boils.',
    "feed": "<rss><channel><item><title>A post</title><link>https://one.example/1</link></item></channel></rss>",
    "page": "<h1>Notice</h1><p>The hall is open from Monday to Friday.",
}


def sight(page: str) -> Sight:
    return sight_of(read(Document("https://one.example/a", PAGES[page].encode())))


def _conditions(text: str) -> list[str]:
    """Returns them in one order, and with one name for the column of amounts: neither makes a difference."""
    return sorted(re.sub(r"\brent(?=[<>=])", "price", text).split(" and "))


def fault_in(case: Spec, server: ModelServer | None) -> str:
    """Returns how the plan's recipe, schedule, alert, target or interests differ from the right ones."""
    wish = wish_in(case["sentence"])
    plan = proposal(wish, sight(case["page"]), server=server)
    wants = one_line(f"{plan.target} {plan.alert} {plan.interests}")
    found = {"recipe": plan.recipe.name, "when": wish.when, "wants": wants}
    wrong = (name for name in found if _conditions(found[name]) != _conditions(case[name]))
    return "; ".join(f"{name} is “{found[name]}”, not “{case[name]}”" for name in wrong)


class Command(TholosCommand):
    help = "Count the sentences that come to the right plan, on made-up pages."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_model_options(parser)
        parser.add_argument("--no-model", action="store_true", help="Let code choose the recipe too.")
        parser.add_argument("--tuning", action="store_true", help="Use those that it was developed with.")

    def handle(self, *, no_model: bool, tuning: bool, **options: Any) -> None:
        server = None if no_model else player(options | {"reference": False}, Console(stderr=True))
        cases, right = read_json(SENTENCES)["tuning" if tuning else "held out"], 0
        for case in cases:
            if fault := fault_in(case, server):
                self.stdout.write(f"{case['sentence']}\n  {fault}")
            right += not fault
        self.stdout.write(f"{right} of {len(cases)} are right, with {server or 'no model'}.")
