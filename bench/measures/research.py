from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.llm.servers import default_server, describe_server
from agents.management.model_options import add_model_options, named_model
from bench.player_options import positive
from bench.routines.research import measure
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable


class Command(TholosCommand):
    help = "Run Research desk on saved feeds through to a brief, beside a step-by-step agent, in a sandbox."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("feeds", type=Path, nargs="+", metavar="FEED", help="Saved feeds.")
        add("--per-feed", type=positive, default=2, metavar="N", help="How many articles to take from each.")
        add("--desk-only", action="store_true", help="Leave out the step-by-step agent.")
        add_model_options(parser)

    def handle(self, *, feeds: list[Path], per_feed: int, desk_only: bool, **options: Any) -> None:
        if missing := [path for path in feeds if not path.is_file()]:
            raise Refused(f"{missing[0]} is not a file.")
        given = named_model(options)
        if not (server := describe_server(**given) if given else default_server()):
            raise Refused("No model is set up. Name one with --base-url and --model, or --gguf.")
        each = []
        for name, cost in measure(feeds, server, per_feed=per_feed, plain=not desk_only, news=self.progress):
            count = cost.articles
            each.append(cost.tokens / count)
            self.stdout.write("\n".join(map(printable, cost.brief.splitlines())))
            self.stdout.write(
                f"\n{name}: {count} articles, {cost.calls} model calls. An article, the brief included: "
                f"{cost.seconds / count:.0f} s and {each[-1]:.0f} uncached tokens "
                f"({cost.tokens_read / count:.0f} read, {cost.tokens_written / count:.0f} written).\n\n"
            )
            self.stdout.flush()
        if len(each) == 2 and each[1]:
            self.stdout.write(f"Research desk takes {each[0] / each[1]:.0%} of the tokens.")

    def progress(self, news: str) -> None:
        self.stderr.write(printable(news), style_func=str)
