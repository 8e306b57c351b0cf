from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from tholos_site.data.restoring import move_in
from workspace import database
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Copy all your data from SQLite into the empty PostgreSQL database at DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="Default: tholos.db in the data folder.")

    def handle(self, *, file: Path | None, **options: Any) -> None:
        file = (file or settings.THOLOS_HOME / "tholos.db").expanduser()
        count = move_in(file=file)
        self.stdout.write(
            f"Copied {count:,} records into {database.name()}. From now on, start Tholos with this "
            f"DATABASE_URL: without it, Tholos would carry on from {file}, which is unchanged."
        )
