from argparse import ArgumentParser
from typing import Any

from tholos_site import logs, serving
from tholos_site.workers import THREADS, Workers
from workspace import database
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Run workers without the web app. On PostgreSQL, any number of these share the work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-w",
            "--workers",
            type=int,
            default=THREADS,
            help="How many runs at a time. Default: %(default)s.",
        )

    def handle(self, *, workers: int, **options: Any) -> None:
        if workers < 1:
            raise Refused("--workers must be 1 or more.")
        logs.to_terminal()
        stops = serving.catch_stop_signals()
        # On SQLite, notices are the server's job.
        running = Workers(threads=workers, notices=not database.is_file())
        running.begin()
        self.stdout.write(f"Working on {database.name()}, {workers} at a time. Ctrl-C stops it.")
        self.stdout.flush()
        serving.work_until_stopped(running, stops)
