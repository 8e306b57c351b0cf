"""The embedding models, which say how near two texts are in meaning: choosing one, and downloading it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from django.conf import settings

from agents.llm import downloads
from agents.meaning.jobs import ModelFiles
from agents.meaning.words import is_foreign

FOREIGN_SHARE = 0.1
TEXTS_SAMPLED = 200


@dataclass(frozen=True)
class Embedder:
    name: str
    title: str
    repository: str
    weights: str

    @property
    def _names(self) -> list[str]:
        return [f"{self.repository}/{file}" for file in (self.weights, "tokenizer.json")]

    @property
    def runs_here(self) -> bool:
        return not self.weights.endswith(".onnx") or bool(find_spec("onnxruntime"))

    def files(self) -> ModelFiles | None:
        """Returns its files, or None until they are all here, or if it can't run."""
        weights, tokenizer = map(downloads.path_of, self._names)
        cache = downloads.home() / "models" / "vectors.db"
        return (
            ModelFiles(self.name, tokenizer, weights, cache)
            if weights.exists() and tokenizer.exists() and self.runs_here
            else None
        )

    def download(self) -> downloads.Download:
        """Returns the state of the first of its files that is missing."""
        states = map(downloads.status, self._names)
        return next((one for one in states if one.state != "done"), downloads.Download("done"))

    def fetch(self, *, wait: float = 0) -> None:
        """Begins or resumes its download, and waits for it for at most that many seconds."""
        if not self.runs_here:
            return
        deadline = time.monotonic() + wait
        for name in self._names:
            downloads.start(name)
        while self.download().state == "running" and time.monotonic() < deadline:
            time.sleep(0.1)


ENGLISH = Embedder("english", "the ranking model", "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
MULTILINGUAL = Embedder(
    "multilingual",
    "the ranking model for other languages",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "model.safetensors",
)
EMBEDDERS = {one.name: one for one in (ENGLISH, MULTILINGUAL)}


def suited_to(wish: str, texts: Sequence[str]) -> Embedder | None:
    """Returns the model for comparing what the owner wrote with these texts, or None if they are off."""
    if settings.THOLOS_EMBEDDINGS != "auto":
        return EMBEDDERS.get(settings.THOLOS_EMBEDDINGS)
    sample = texts[:TEXTS_SAMPLED]
    foreign = is_foreign(wish) or sum(map(is_foreign, sample)) > FOREIGN_SHARE * len(sample)
    return MULTILINGUAL if foreign else ENGLISH


def at_hand(suited: Embedder | None) -> ModelFiles | None:
    """Returns that model's files or, while they are missing, the other's."""
    others = EMBEDDERS.values() if settings.THOLOS_EMBEDDINGS == "auto" else ()
    return next(filter(None, (one.files() for one in (suited, *others) if one)), None)


def shortfall(suited: Embedder | None, used: ModelFiles | None) -> str:
    """Returns what the owner should know if the suited model wasn't the one used."""
    if suited is None:
        return "Ranked by words alone, since THOLOS_EMBEDDINGS is off."
    if used and used.name == suited.name:
        return ""
    download = suited.download()
    state = "is still downloading." if download.state == "running" else f"isn't downloaded. {download.error}"
    if not suited.runs_here:
        state = (
            "needs ONNX Runtime, which isn't available for this system. "
            "THOLOS_EMBEDDINGS=multilingual chooses a larger model that doesn't."
        )
    means = f"with the {used.name.title()} model" if used else "by words alone"
    return f"Ranked {means}, since {suited.title} {state}".strip()


def unfinished_downloads() -> list[tuple[Embedder, downloads.Download]]:
    states = (
        (one, one.download())
        for one in EMBEDDERS.values()
        if settings.THOLOS_EMBEDDINGS in ("auto", one.name) and one.runs_here
    )
    return [(one, download) for one, download in states if download.state in ("running", "failed")]
