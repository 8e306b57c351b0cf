import shlex
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.utils import timezone
from rich.console import Console

from agents.llm import downloads
from agents.llm.probe import survey
from agents.llm.servers import default_server, describe_server, probe_server
from agents.models import ModelServer
from bench import scenarios, terminal
from bench.running import Bench
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable

MODEL_OPTIONS = ("base_url", "model", "gguf", "api_key_env", "json_mode")


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise ArgumentTypeError("give a whole number from 1 to 100000")
    return int(text)


class Command(TholosCommand):
    help = "Score a model on scenarios, in a sandbox. With no model named, the default one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--scenarios",
            type=Path,
            metavar="DIR",
            help="A folder of scenarios, or one (default: our suite).",
        )
        add("--base-url", metavar="URL", help="The model server's address.")
        add("--model", metavar="ID", help="The model's id on that server.")
        add("--gguf", metavar="FILE", help="A GGUF file or a hub repository, for the built-in engine.")
        add("--reference", action="store_true", help="Play each scenario's own solution instead of a model.")
        add("--api-key-env", metavar="VAR", help="The environment variable that holds the server's key.")
        add("--json-mode", type=str.lower, choices=ModelServer.JsonMode.values, help="How replies are held.")
        add("--only", action="append", default=[], metavar="CATEGORY", help="A category, or a scenario's id.")
        add("--limit", type=positive, metavar="N", help="Only the first N scenarios.")
        add("--repeat", type=positive, default=1, metavar="K", help="K attempts, at the model's temperature.")
        add("--out", type=Path, metavar="FILE", help="Where results go. If it has some, carry on from there.")

    def handle(self, **options: Any) -> None:
        loaded = scenarios.load((options["scenarios"] or scenarios.SUITE).expanduser())
        chosen = scenarios.select(loaded, only=options["only"], limit=options["limit"])
        console = Console(file=self.stdout._out, markup=False, highlight=False, emoji=False)
        bench = Bench(chosen, _server(options, console), options["out"] or _new_file(), options["repeat"])
        results, total = bench.resume(), len(bench.attempts)
        console.print(printable(f"{bench.setup} on {len(chosen)} scenarios."), soft_wrap=True)
        console.print(f"Results go to {bench.out}", soft_wrap=True)
        if results:
            console.print(f"It already has {len(results)} of the {total} results.")
        again = f"To carry on, run the same command with --out {shlex.quote(str(bench.out))}"
        try:
            results += terminal.follow(console, bench.play(results), done=len(results), total=total)
        except KeyboardInterrupt:
            self.stderr.write(f"Interrupted. {again}")
            raise
        terminal.show_scores(console, results, bench.repeat)
        if outages := [result for result in results if result.passed is None]:
            unscored = total - len(results) + len(outages)
            raise Refused(
                f"The model server was unavailable, so {unscored} of {total} attempts are not scored. "
                f"{printable(outages[-1].error or '')} {again}"
            )


def _server(options: dict[str, Any], console: Console) -> ModelServer | None:
    given = {name: options[name] for name in MODEL_OPTIONS if options[name]}
    if options["reference"]:
        if given:
            raise Refused("--reference plays no model. Leave out either it or the model's options.")
        return None
    server = describe_server(**given) if given.keys() - {"json_mode"} else default_server()
    if server is None:
        raise Refused(
            "No model is set up. Name one with --base-url and --model or --gguf, or use --reference."
        )
    server.json_mode = given.get("json_mode", server.json_mode)
    if server.is_built_in:
        if downloads.status(server.gguf).state != "done":
            console.print(f"Downloading {server.gguf}")
        downloads.fetch(server.gguf)
    elif server.awaits_probe:
        survey(server.base_url, server.key())  # Says why it is out of reach, if it still is.
    if server.awaits_probe:
        probe_server(server)
    return server


def _new_file() -> Path:
    return Path(
        settings.THOLOS_HOME, "bench", f"{timezone.localtime():%Y-%m-%d-%H%M}-{uuid4().hex[:4]}.jsonl"
    )
