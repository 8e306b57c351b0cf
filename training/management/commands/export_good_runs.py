from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from training import examples
from training.good_runs import good_examples
from training.models import GoodRun
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Print the runs that you marked as good, in the format of a dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", type=Path, metavar="FILE", help="Write them to this file.")

    def handle(self, *, out: Path | None, **options: Any) -> None:
        if not GoodRun.objects.exists():
            raise Refused("No run is marked as good. Mark one on its page.")
        if out is None:
            self.stdout.writelines(examples.lines_of(good_examples()))
            return
        try:
            examples.write(out.expanduser(), good_examples())
        except OSError as error:
            raise Refused(f"Can't write {out}: {error.strerror}.") from error
