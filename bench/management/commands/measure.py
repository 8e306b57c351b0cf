import pkgutil
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module
from typing import Any

from bench import measures
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Measure Tholos's own safety, speed or reading of prices, on data of its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        names = parser.add_subparsers(required=True, metavar="NAME")
        for module in pkgutil.iter_modules(measures.__path__):
            command = import_module(f"{measures.__name__}.{module.name}").Command()
            own = names.add_parser(module.name, help=command.help, description=command.help)
            own.add_argument("--traceback", action="store_true", default=SUPPRESS, help=SUPPRESS)
            own.set_defaults(chosen=command)
            command.add_arguments(own)

    def handle(self, *, chosen: TholosCommand, **options: Any) -> None:
        chosen.execute(**options)
