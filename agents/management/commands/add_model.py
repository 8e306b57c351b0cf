from argparse import ArgumentParser
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from agents.llm import downloads
from agents.llm.errors import ModelError
from agents.llm.probe import survey
from agents.llm.servers import check_name, describe_server, key_of, probe_server, save_server
from agents.management.model_options import add_model_options, named_model
from agents.models.servers import ModelServer
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Add a model on a server, or a GGUF for the built-in engine. The first one added is the default."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="What to call it in Tholos.")
        add_model_options(parser)
        parser.add_argument(
            "--timeout",
            type=int,
            metavar="SECONDS",
            help="How long one reply may take. Default: what suits the server and the prompt's length.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        name = check_name(options["name"])
        server = describe_server(**named_model(options), timeout=options["timeout"])
        server.name = name
        if server.is_built_in:
            _download(server.gguf)
            probe_server(server)
        save_server(server=server)
        self.stdout.write(
            f"Added {server.name}{', the default model' if server.is_default else ''}: "
            f"{server.get_kind_display()}, JSON mode {server.json_mode}, context {server.context:,} tokens."
        )
        if not server.is_built_in and (warning := _warning(server)):
            self.stderr.write(f"Warning: {warning}")


def _download(gguf: str) -> None:
    if downloads.status(gguf).state == "done":
        return
    console = Console(stderr=True)
    columns = ("Downloading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(gguf, total=None)
        downloads.fetch(gguf, lambda now: bar.update(task, completed=now.received, total=now.size or None))


def _warning(server: ModelServer) -> str:
    try:
        found = survey(server.base_url, key_of(server))
    except ModelError as error:
        return str(error)
    # llama.cpp answers to any id while it serves a single model.
    takes_any = found.kind == ModelServer.Kind.LLAMA_CPP and len(found.models) == 1
    if takes_any or not found.models or {server.model, f"{server.model}:latest"} & set(found.models):
        return ""
    return f"The server doesn't list {server.model}. It has {', '.join(list(found.models)[:10])}."
