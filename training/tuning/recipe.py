"""How a model is tuned. The defaults are the published recipe of Tholos-2B."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from agents.teams.loading import naming
from agents.teams.team_file import read_json
from workspace.errors import Refused

FILE = "recipe.json"
ADAPTER = "adapter"
WARM_UP = 0.03


@dataclass(frozen=True)
class Recipe:
    data: str  # A digest of the examples, so that a checkpoint is resumed only on the same ones.
    base: str = "openbmb/MiniCPM5-2B"
    rank: int = 32
    alpha: int = 64
    epochs: float = 2
    batch: int = 16
    learning_rate: float = 2e-4
    seed: int = 42
    max_length: int = 4096
    max_steps: int = 0  # Not 0: stop there, whatever the epochs.


def saved_in(folder: Path) -> Recipe:
    with naming(folder / FILE):
        try:
            return Recipe(**read_json(folder / FILE))
        except TypeError:
            raise Refused("It is not a recipe that finetune wrote.") from None


def check_same(recipe: Recipe, folder: Path) -> None:
    if (folder / FILE).exists() and (earlier := saved_in(folder)) != recipe:
        other = ", ".join(name for name, value in asdict(recipe).items() if getattr(earlier, name) != value)
        raise Refused(
            f"{folder} holds a training that differs in: {other}. Choose another folder with --out."
        )


def save(recipe: Recipe, folder: Path) -> None:
    (folder / FILE).write_text(json.dumps(asdict(recipe), indent=2), encoding="utf-8")
