from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from tholos_site.data import backups
from workspace.command import TholosCommand
from workspace.encryption import key_file


class Command(TholosCommand):
    help = "Write a copy of all your data to a file. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="A zip file to write, or a folder to write one into.")

    def handle(self, *, file: Path, **options: Any) -> None:
        written = backups.back_up(target=file)
        self.stdout.write(
            f"Backed up to {written} ({filesizeformat(written.stat().st_size)}). "
            f"Keep it private. Its API keys and tokens are encrypted, and open only with {key_file()}."
        )
