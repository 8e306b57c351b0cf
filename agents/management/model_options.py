"""The command-line options that name a model."""

from argparse import ArgumentParser
from typing import Any

from agents.models import ModelServer


def add_model_options(parser: ArgumentParser) -> None:
    add, modes = parser.add_argument, ModelServer.JsonMode.values
    add("--base-url", metavar="URL", help="The model server's address.")
    add("--model", metavar="ID", help="The model's id on that server.")
    add("--gguf", metavar="FILE_OR_REPO", help="A GGUF file or a hub repository, for the built-in engine.")
    add("--api-key-env", metavar="VAR", help="The environment variable that holds the server's key.")
    add(
        "--json-mode",
        type=str.lower,
        choices=modes,
        help="How replies are held. Default: what suits the server.",
    )


def named_model(options: dict[str, Any]) -> dict[str, Any]:
    """Returns those of the options that were given, as arguments for `describe_server`."""
    return {
        key: options[key] for key in ("base_url", "model", "gguf", "api_key_env", "json_mode") if options[key]
    }
