"""What can be asked about meaning. A short-lived process answers, so that the server stays small."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from agents.meaning.interests import Interests
from workspace.errors import Refused

log = logging.getLogger(__name__)

T = TypeVar("T")
MOST_SECONDS = 1800
_COMMAND = [sys.executable, "-P", "-m", "agents.meaning.process"]
# Texts are shared out among threads, and threads of the linear algebra's own would only fight those.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    tokenizer: Path
    weights: Path
    cache: Path


@dataclass(frozen=True)
class Item:
    title: str
    text: str = ""
    wanted: bool | None = None  # The owner's judgement.

    @property
    def whole(self) -> str:
        return ". ".join(filter(None, (self.title, self.text)))


@dataclass(frozen=True)
class Ranked:
    fit: float  # From 0 to 100.
    interest: str  # The nearest.
    like: int | None  # The place of a wanted item that is nearer still.
    story: int | None  # The place of the first item that tells its story, if another does.


class Job(Generic[T]):
    def answer(self) -> T:
        env = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            done = subprocess.run(
                _COMMAND,
                input=pickle.dumps(self),
                capture_output=True,
                env=env,
                timeout=MOST_SECONDS,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            log.error("Comparing texts failed: %s", (error.stderr or b"").decode(errors="replace")[-2000:])
            raise Refused("The texts could not be compared. The log has the details.") from None
        return pickle.loads(done.stdout)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Ranking(Job[list[Ranked]]):
    """Ranks the items, by words if there is no model. Stories are sought among the first `in_stories`."""

    model: ModelFiles | None
    items: Sequence[Item]
    interests: Interests
    in_stories: int = 0


@dataclass(frozen=True)
class Nearness(Job[list[float]]):
    """Gives each text's cosine to the query."""

    model: ModelFiles
    query: str
    texts: Sequence[str]
