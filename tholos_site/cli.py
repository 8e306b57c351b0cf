"""The `tholos` command: Django's management commands, on a data folder that sets itself up."""

import argparse
import atexit
import io
import os
import signal
import sqlite3
import sys
import threading
from contextlib import suppress
from difflib import get_close_matches
from importlib.metadata import version
from typing import NoReturn

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, CommandParser, get_commands, load_command_class
from django.db import DatabaseError, connections

from workspace.errors import Refused
from workspace.portable import IS_WINDOWS

# These must see the schema as it is, or work while the migrations are in conflict.
SCHEMA_COMMANDS = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations"}
# These must work on a damaged database, and prepare the folder themselves.
RESCUE_COMMANDS = {"doctor", "move_to_postgres", "restore", "service"}
# What `--help` lists. `runserver` is for development alone.
GROUPS = {
    "Running": "serve login service doctor",
    "Models": "add_model detect_models",
    "Agents": "plan load_team import_watches import_opml export_opml run_agent next_runs",
    "Other programs' tools": "add_mcp_server mcp_servers",
    "Reading the web": "read_page add_browser site_header",
    "Deciding and undoing": "approvals decide answer undo_run",
    "Tables and exports": "import_table export_table export_workspace export",
    "Backups, the API and MCP": "backup restore create_token revoke_token mcp",
    "More than one machine": "move_to_postgres run_huey",
    "Scoring and tuning a model": "bench bench_report save_scenario make_dataset "
    "export_good_runs finetune export_model",
    "Measuring Tholos": "measure",
}
DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"}


def main() -> None:
    # Windows gives a pipe or a file the local code page, which lacks most of what pages and tables hold.
    for stream in (sys.stdin, sys.stdout, sys.stderr) if IS_WINDOWS else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    # Unwinding, unlike the default action, lets a command stop the processes that it started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _run_and_exit()
    except SystemExit as leaving:
        # Python would wait for threads that are still fetching, or dismantle itself under them.
        if threading.active_count() > 1:
            with suppress(OSError):
                sys.stdout.flush()
            atexit._run_exitfuncs()
            os._exit(leaving.code if isinstance(leaving.code, int) else 1)
        raise


def _run_and_exit() -> NoReturn:
    try:
        run(sys.argv[1:])
        sys.stdout.flush()
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Whoever read our output has left, and Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (CommandError, Refused, ImproperlyConfigured, DatabaseError, sqlite3.Error, OSError) as error:
        if "--traceback" in sys.argv:
            raise
        print(_one_line(error), file=sys.stderr)
        sys.exit(error.returncode if isinstance(error, CommandError) else 1)


def run(arguments: list[str]) -> None:
    arguments = _take_home(arguments)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tholos_site.settings"
    django.setup()
    match arguments:
        case ["--version" | "version"]:
            print(version("tholos"))
        case ["--help" | "-h" | "help"]:
            print(_overview())
        case ["help", name, *_]:
            _execute(name, ["--help"])
        case [name, *rest] if not name.startswith("-"):
            _execute(name, rest)
        case _:
            _execute("serve", arguments)


def _take_home(arguments: list[str]) -> list[str]:
    """Moves --home into the environment, for the settings and child processes, and returns the rest."""
    parser = CommandParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--home")
    options, rest = parser.parse_known_args(arguments)
    if options.home:
        os.environ["THOLOS_HOME"] = options.home
    return rest


def _execute(name: str, arguments: list[str]) -> None:
    # It needs the models, which only django.setup() makes importable.
    from tholos_site.data import data_folder

    command = _load(name)
    ours = get_commands()[name] in settings.THOLOS_APPS
    if ours:
        command.suppressed_base_arguments = DJANGO_OPTIONS
    parser = command.create_parser("tholos", name)
    parser.add_argument("--home", default=argparse.SUPPRESS, help="The data folder (default: ~/.tholos).")
    options = vars(parser.parse_args(arguments))
    # What our commands write is private, unless the owner asked for a file of their own.
    if ours and not options.get("out"):
        os.umask(0o077)
    try:
        if name not in RESCUE_COMMANDS:
            data_folder.prepare(migrate=name not in SCHEMA_COMMANDS)
        if name == "migrate" and not (options["plan"] or options["check_unapplied"]):
            data_folder.back_up_before_migrating()
        command.execute(*options.pop("args", ()), **options)
    finally:
        connections.close_all()


def _load(name: str) -> BaseCommand:
    commands = get_commands()
    if name not in commands:
        guesses = get_close_matches(name, commands, n=1)
        advice = f"Did you mean {guesses[0]}?" if guesses else "`tholos --help` lists the commands."
        raise CommandError(f"There is no command {name!r}. {advice}")
    return load_command_class(commands[name], name)


def _overview() -> str:
    lines = [
        "usage: tholos [COMMAND] [--home FOLDER] [OPTIONS]\n",
        "With no command, Tholos serves. `tholos COMMAND --help` explains one.",
    ]
    for group, names in GROUPS.items():
        lines.append(f"\n{group}:")
        lines += [f"  {name:17} {_load(name).help.split('. ')[0].rstrip('.')}" for name in names.split()]
    return "\n".join(lines)


def _one_line(error: Exception) -> str:
    text = " ".join(str(error).split()).removeprefix("Error: ")
    if isinstance(error, DatabaseError | sqlite3.Error):
        text = f"Can't use the database: {text}. `tholos doctor` says what to do."
    return f"Error: {text}"
