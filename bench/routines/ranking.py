"""Research desk's Analyst on reading lists and headlines with known answers, in a sandbox."""

import shutil
import sys
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any

from django.conf import settings

from agents import sandbox
from agents.llm import embeddings
from agents.teams.team_file import read_json
from bench.routines import scene
from workspace.errors import Refused
from workspace.models import Table
from workspace.row_matching import matching_rows

CROWD = 1000


@dataclass(frozen=True)
class Topic:
    name: str
    from_focus: float  # Average precision.
    with_judgements: float
    wanted_over_bar: float  # The share of the wanted articles that would reach a brief, from Focus alone.
    unwanted_over_bar: float
    merged: int  # Articles that were taken for another's story.


@dataclass(frozen=True)
class Figures:
    topics: list[Topic]
    story_precision: float | None
    story_recall: float | None
    crowd: int
    seconds: float
    cpu_seconds: float
    megabytes: int


def average_precision(scores: Sequence[float], wanted: Sequence[bool]) -> float:
    """Returns the mean, over the wanted, of the precision among all that score at least as high."""
    pairs = list(zip(scores, wanted, strict=True))
    return mean(mean(other for score, other in pairs if score >= least) for least, one in pairs if one)


def pairs_of(labels: Sequence[Hashable]) -> set[tuple[int, int]]:
    return {(a, b) for a, b in combinations(range(len(labels)), 2) if labels[a] == labels[b] != ""}


def measure(folder: Path, model: str) -> Figures:
    files = {path.stem: read_json(path) for path in sorted(folder.glob("*.json"))}
    headlines = files.pop("stories", None)
    if not files or not all(
        isinstance(one, dict) and {"focus", "articles"} <= set(one) for one in files.values()
    ):
        raise Refused(f"{folder} should hold reading lists: JSON files with a focus and articles.")
    own = None
    if embedder := embeddings.EMBEDDERS.get(model):
        embedder.fetch(wait=3600)
        if not (own := embedder.files()):
            raise Refused(embedder.download().error or "That model needs ONNX Runtime.")
    with sandbox.start() as box:
        # Not its cache, which would spare the work that is timed.
        for path in (own.weights, own.tokenizer) if own else ():
            shutil.copytree(path.parent, box.folder / "models" / path.parent.name)
        every = list({one["title"]: one for topic in files.values() for one in topic["articles"]}.values())[
            :CROWD
        ]
        cost = box.call(_cost, model, next(iter(files.values()))["focus"], every)
        topics = [box.call(_topic, model, name, topic) for name, topic in files.items()]
        precision, recall = box.call(_stories, model, headlines) if headlines else (None, None)
    return Figures(topics, precision, recall, len(every), *cost)


def _load(model: str, focus: str, articles: Sequence[Any], judged: Sequence[Any] = ()) -> None:
    sandbox.reset(None)
    settings.THOLOS_EMBEDDINGS = model
    spec = scene.starter("research-desk", sites=[])
    spec["notes"][1]["body"] = focus
    rows = [
        {"title": one["title"], "summary": one.get("summary", ""), "status": "new"}
        for one in [*articles, *judged]
    ]
    for row, one in zip(rows[len(articles) :], judged, strict=True):
        row["wanted"] = "yes" if one["wanted"] else "no"
    spec["tables"][0]["rows"] = rows
    scene.load(spec)


def _ranked(model: str, focus: str, articles: Sequence[Any], judged: Sequence[Any] = ()) -> list[Any]:
    _load(model, focus, articles, judged)
    scene.run_agent("Analyst")
    table = Table.live.get()
    return [row.values(table.columns) for row in matching_rows(table, "").rows][: len(articles)]


def _topic(model: str, name: str, topic: Any) -> Topic:
    wanted = [one["wanted"] for one in topic["articles"]]
    alone, taught = (
        _ranked(model, topic["focus"], topic["articles"], judged) for judged in ((), topic.get("judged", ()))
    )
    precisions = (average_precision([row["fit"] for row in rows], wanted) for rows in (alone, taught))
    shares = (
        mean(row["score"] >= 3 for row, one in zip(alone, wanted, strict=True) if one == kind)
        for kind in (True, False)
    )
    stories = [row["story"] for row in alone if row["story"]]
    return Topic(
        name, next(precisions), next(precisions), next(shares), next(shares), len(stories) - len(set(stories))
    )


def _stories(model: str, headlines: Any) -> tuple[float, float]:
    found = pairs_of([row["story"] for row in _ranked(model, "News", headlines)])
    true = pairs_of([one["story"] for one in headlines])
    return len(found & true) / max(len(found), 1), len(found & true) / len(true)


def _cost(model: str, focus: str, articles: Sequence[Any]) -> tuple[float, float, int]:
    """Returns the run's seconds, its CPU seconds, and the peak memory of its two processes added up."""
    if sys.platform == "win32":
        raise Refused("It measures memory in a way that needs Linux or macOS.")
    import resource

    _load(model, focus, articles)
    started, before = time.monotonic(), time.process_time()
    scene.run_agent("Analyst")
    own, child = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = time.process_time() - before + child.ru_utime + child.ru_stime
    megabytes = (own.ru_maxrss + child.ru_maxrss) // (2**20 if sys.platform == "darwin" else 2**10)
    return time.monotonic() - started, cpu_seconds, megabytes
