import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tholos_site.data.restoring import restore
from workspace.command import TholosCommand
from workspace.encryption import key_file
from workspace.text import printable


class Command(TholosCommand):
    help = "Replace all your data with a backup's. What it replaces is kept. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="From `tholos backup`, or the data folder's backups/.")

    def handle(self, *, file: Path, **options: Any) -> None:
        restored = restore(file=file)
        self.stdout.write(printable(f"Restored the backup of {restored.manifest.created_at}."))
        if restored.kept and restored.kept.is_dir():
            self.stdout.write(f"The database that it replaced was damaged, and is now in {restored.kept}.")
        elif restored.kept:
            self.stdout.write(
                f"To get back what it replaced: tholos restore {shlex.quote(str(restored.kept))}"
            )
        if restored.secrets_to_enter:
            self.stdout.write("Its secrets were encrypted with another key. Enter these again:")
            self.stdout.write("\n".join(f"- {printable(secret)}" for secret in restored.secrets_to_enter))
            self.stdout.write(f"Or copy the key of the computer that made the backup to {key_file()}.")
