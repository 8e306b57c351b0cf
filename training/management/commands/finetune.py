from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Any

from bench.player_options import positive
from training import examples
from training.examples import Example
from training.tuning import require_extra
from training.tuning.recipe import Recipe
from workspace.command import TholosCommand
from workspace.errors import Refused


def above_zero(text: str) -> float:
    if not 0 < (value := float(text.replace(",", "."))) <= 1000:
        raise ArgumentTypeError("give a number above 0")
    return value


class Command(TholosCommand):
    help = "Tune a model on a dataset with LoRA. The defaults are the published recipe of Tholos-2B."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--data",
            type=Path,
            action="append",
            metavar="DIR_OR_FILE",
            help="From make_dataset or export_good_runs; repeatable.",
        )
        add("--out", type=Path, metavar="DIR", help="If it has a checkpoint, carry on from there.")
        add(
            "--base",
            default=Recipe.base,
            metavar="MODEL",
            help="A hub model or a folder (default: %(default)s).",
        )
        for name, kind, about in (
            ("rank", positive, "LoRA's rank"),
            ("alpha", positive, "LoRA's alpha"),
            ("epochs", above_zero, "Passes over the data"),
            ("batch", positive, "Sequences in a step, over all devices"),
            ("learning-rate", above_zero, "The peak of the cosine schedule"),
            ("seed", int, "For the order and the adapter's start"),
            ("max-length", positive, "Examples of more tokens are left out"),
        ):
            default = getattr(Recipe, name.replace("-", "_"))
            add(f"--{name}", type=kind, default=default, metavar="N", help=f"{about} (default: {default}).")
        add(
            "--max-steps",
            type=positive,
            default=0,
            metavar="N",
            help="Train for N steps, whatever the epochs.",
        )
        add(
            "--at-once",
            type=positive,
            default=1,
            metavar="N",
            help="Sequences on a device at once; more is faster on a GPU.",
        )

    def handle(self, **options: Any) -> None:
        require_extra()
        if not options["data"] or not options["out"]:
            raise Refused("Name the dataset with --data, and a folder for the result with --out.")
        train, validation = _read([path.expanduser() for path in options["data"]])
        if (local := Path(options["base"]).expanduser()).is_dir():
            options["base"] = str(local.absolute())
        options["data"] = sha256("".join(examples.lines_of(train)).encode()).hexdigest()[:16]
        recipe = Recipe(**{field.name: options[field.name] for field in fields(Recipe)})
        folder = options["out"].expanduser()
        from training.tuning.training import finetune

        try:
            finetune(
                recipe, train, validation, folder=folder, at_once=options["at_once"], say=self.stdout.write
            )
        except OSError as error:
            raise Refused(f"Can't write to {folder}: {error.strerror or error}.") from error
        self.stdout.write(f"Done. Next: tholos export_model {folder}")


def _read(paths: list[Path]) -> tuple[list[Example], list[Example]]:
    train = [one for path in paths for one in examples.read(path / examples.TRAIN if path.is_dir() else path)]
    if not train:
        raise Refused("There is no example to train on.")
    held_out = (path / examples.VALIDATION for path in paths)
    return train, [one for path in held_out if path.is_file() for one in examples.read(path)]
