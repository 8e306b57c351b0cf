"""The command-line options that say who plays scenarios."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from rich.console import Console

from agents.llm import downloads, engine_support
from agents.llm.probe import survey
from agents.llm.servers import default_server, describe_server, key_of, probe_server
from agents.management.model_options import add_model_options, named_model
from agents.models import ModelServer
from workspace.errors import Refused


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise ArgumentTypeError("give a whole number from 1 to 100000")
    return int(text)


def add_player_options(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--reference", action="store_true", help="Play each scenario's own solution, not a model."
    )


def player(options: dict[str, Any], console: Console) -> ModelServer | None:
    """Returns the named model or else the default one, ready to play, or None for `--reference`."""
    given = named_model(options)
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
        engine_support.require()
        if downloads.status(server.gguf).state != "done":
            console.print(f"Downloading {server.gguf}")
        downloads.fetch(server.gguf)
    elif server.awaits_probe:
        survey(server.base_url, key_of(server))  # Says why it is out of reach, if it still is.
    if server.awaits_probe:
        probe_server(server)
    return server
