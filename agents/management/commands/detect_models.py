import shlex
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from agents.llm import engine_support
from agents.llm.detection import FoundServer, detect
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Find the model servers running on this computer. Prints the command that adds each model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "addresses", nargs="*", metavar="ADDRESS", help="Where to look, instead of the usual ports."
        )
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        servers = detect(" ".join(options["addresses"]))
        if options["json"]:
            self.write_json([asdict(server) for server in servers])
            return
        for server in servers:
            self._show(server)
        if not servers:
            advice = "Start one, or use the built-in engine: tholos add_model NAME --gguf FILE_OR_REPO"
            self.stdout.write(f"No model server found. {engine_support.obstacle() or advice}")

    def _show(self, server: FoundServer) -> None:
        if server.problem:
            self.stdout.write(f"{server.base_url}: {server.problem}")
            return
        self.stdout.write(f"{server.label} at {server.base_url}")
        for model in server.models:
            command = ["tholos", "add_model", model.name, "--base-url", server.base_url, "--model", model.id]
            self.stdout.write(
                f"  {model.id} is added as {model.name}" if model.added else f"  {shlex.join(command)}"
            )
