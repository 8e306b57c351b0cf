from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from typing import Any

from agents.llm.embeddings import EMBEDDERS
from bench.routines.ranking import measure
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Score Research desk's ranking and stories on reading lists with known answers, and time it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="Reading lists, and perhaps stories.json.")
        parser.add_argument("--embeddings", choices=[*EMBEDDERS, "off"], default="english")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, folder: Path, embeddings: str, json: bool, **options: Any) -> None:
        found = measure(folder, embeddings)
        if json:
            self.write_json(asdict(found))
            return
        rows = {name: values for name, *values in (asdict(topic).values() for topic in found.topics)}
        rows["Mean"] = list(map(mean, zip(*rows.values(), strict=True)))
        self.stdout.write(f"{'':20} From Focus  With judgements  Over the bar: wanted  unwanted  Merged")
        for name, values in rows.items():
            self.stdout.write("{:20} {:10.2f} {:16.2f} {:21.0%} {:9.0%} {:7.0f}".format(name, *values))
        if found.story_precision is not None:
            self.stdout.write(
                f"Stories, by pairs: precision {found.story_precision:.2f}, recall {found.story_recall:.2f}."
            )
        self.stdout.write(
            f"{found.crowd:,} articles: {found.seconds:.1f} s ({found.cpu_seconds:.1f} s of CPU), "
            f"{found.megabytes} MB."
        )
