"""What a training leaves for people: a loss plot and a model card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from training.tuning.recipe import WARM_UP, Recipe

CARD, PLOT = "README.md", "loss.png"
Log = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Size:
    examples: int
    tokens: int
    learnt: int
    teachers: Sequence[str]


def write(folder: Path, recipe: Recipe, size: Size, log: Log) -> None:
    curves = {
        name: {int(entry["step"]): entry[key] for entry in log if key in entry}
        for name, key in (("Training", "loss"), ("Validation", "eval_loss"))
    }
    curves = {name: curve for name, curve in curves.items() if curve}
    _plot(curves).savefig(folder / PLOT, dpi=120)
    base = Path(recipe.base).name if Path(recipe.base).is_dir() else recipe.base
    facts = {
        "Examples": f"{size.examples:,}, played by {', '.join(size.teachers) or 'an unnamed teacher'}",
        "Tokens": f"{size.tokens:,}, with the loss on {size.learnt:,}",
        "LoRA": f"rank {recipe.rank}, alpha {recipe.alpha}, on every attention and MLP projection",
        "Steps": f"{log[-1]['step']:g} of {recipe.batch} sequences, which is {log[-1]['epoch']:.2f} epochs",
        "Learning rate": f"{recipe.learning_rate:g}, cosine, {WARM_UP:.0%} warm-up",
        "Seed": recipe.seed,
        **{f"{name} loss at step {max(curve)}": f"{curve[max(curve)]:.3f}" for name, curve in curves.items()},
    }
    lines = [
        *("---", f"base_model: {base}", "library_name: peft", "---", ""),
        f"# {base}, tuned for Tholos",
        "",
        "A LoRA adapter that teaches the step format of Eschatia Labs' Tholos-2B, with thinking off.",
        "The base model's licence applies, and so do the terms of a hosted teacher.",
        *("", "| | |", "| --- | --- |"),
        *(f"| {name} | {value} |" for name, value in facts.items()),
        *("", f"![Loss by step]({PLOT})", ""),
    ]
    (folder / CARD).write_text("\n".join(lines), encoding="utf-8")


def _plot(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss on the replies")
    for name, curve in curves.items():
        axes.plot(list(curve), list(curve.values()), label=name, marker="o" if len(curve) < 30 else None)
    axes.set_ylim(bottom=0)
    axes.legend()
    return figure
