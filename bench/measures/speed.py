from argparse import ArgumentParser
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from bench.speed.figures import Figure, Missing, Options
from workspace.command import TholosCommand
from workspace.errors import Refused

NAMES = (
    "step",
    "disk",
    "week",
    "cache",
    "engine",
    "growth",
    "queries",
    "transfer",
    "csv_import",
    "gather",
    "idle",
    "approval",
    "crowd",
    "workers",
)


class Command(TholosCommand):
    help = "Measure speed, beside LangGraph, Ollama and a smaller workspace. A missed target is no error."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--only", action="append", choices=NAMES, metavar="NAME", help=f"Of: {', '.join(NAMES)}.")
        add("--quick", action="store_true", help="A small sample, to see that it works. Don't quote it.")
        add("--gguf", type=Path, metavar="FILE", help="The model for week, cache and engine.")
        add("--feed", type=Path, action="append", default=[], metavar="FILE", help="A saved feed, for week.")
        add(
            "--postgres",
            default="",
            metavar="URL",
            help="For workers and queries: a server to make a database on.",
        )
        add("--json", action="store_true", help="One line for each figure.")

    def handle(
        self, *, only: list[str] | None, quick: bool, gguf: Path | None, json: bool, **more: Any
    ) -> None:
        options = Options(quick, gguf, more["feed"], more["postgres"])
        for file in filter(None, (gguf, *options.feeds)):
            if not file.is_file():
                raise Refused(f"There is no file {file}.")
        for name in dict.fromkeys(only or NAMES):
            try:
                for figure in import_module(f"bench.speed.{name}").measure(options):
                    if json:
                        self.write_json(
                            {
                                "benchmark": name,
                                **asdict(figure),
                                "value": figure.value,
                                "holds": figure.holds,
                            }
                        )
                    else:
                        self.stdout.write(_line(figure))
                    self.stdout.flush()
            except Missing as error:
                if only:
                    raise
                self.stderr.write(f"Left out {name}. {error}")


def _line(figure: Figure) -> str:
    text, unit = f"{figure.name}: {_number(figure.ours)} {figure.unit}", f" {figure.unit}"
    if figure.against is not None:
        text, unit = f"{text} against {_number(figure.against)}, {figure.value:.3g}x", "x"
    if figure.holds is not None:
        target = f"at least {figure.at_least}" if figure.at_most is None else f"at most {figure.at_most}"
        text += f" ({target}{unit}: {'holds' if figure.holds else 'MISSED'})"
    return f"{text}; {figure.remark}" if figure.remark else text


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
