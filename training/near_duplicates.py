"""Finding examples that are nearly the same as each other, or as a bench scenario."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bench.scenarios import Scenario

NEARLY_SAME = 0.8
SAME_REQUEST = 0.6
SHARED_WORDS = 8


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def shingles(text: str, length: int = 3) -> frozenset[str]:
    """Returns every run of `length` words in the text. A shorter text is one run."""
    words = _words(text)
    return frozenset(" ".join(words[at : at + length]) for at in range(max(1, len(words) - length + 1)))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other)


def near_duplicates(texts: Sequence[str]) -> set[int]:
    """Returns the positions of the texts that nearly repeat an earlier one that is kept.

    Two such texts must share one of their rarest shingles, so only those are indexed and compared.
    """
    sets = [shingles(text) for text in texts]
    counts = Counter(shingle for one in sets for shingle in one)
    holders: dict[str, list[int]] = defaultdict(list)
    repeats = set()
    for position, one in enumerate(sets):
        rarest = sorted(one, key=lambda shingle: (counts[shingle], shingle))
        rarest = rarest[: len(one) - math.floor(NEARLY_SAME * len(one)) + 1]
        earlier = {holder for shingle in rarest for holder in holders[shingle]}
        if any(_likeness(one, sets[holder]) >= NEARLY_SAME for holder in earlier):
            repeats.add(position)
        else:
            for shingle in rarest:
                holders[shingle].append(position)
    return repeats


class BenchTexts:
    """The bench's texts, to tell whether a scenario asks nearly the same as one or shares a passage."""

    def __init__(self, scenarios: Iterable[Scenario]) -> None:
        self._requests: list[frozenset[str]] = []
        self._passages: set[str] = set()
        for scenario in scenarios:
            self._requests.append(_request(scenario))
            self._passages.update(_passages(scenario))

    def overlap(self, scenario: Scenario) -> bool:
        request = _request(scenario)
        same_request = any(_likeness(request, other) >= SAME_REQUEST for other in self._requests)
        return same_request or not self._passages.isdisjoint(_passages(scenario))


def _request(scenario: Scenario) -> frozenset[str]:
    return shingles(
        " ".join(text for name, text in scenario.trigger.items() if name not in ("kind", "from")), 2
    )


def _passages(scenario: Scenario) -> Iterator[str]:
    workspace = scenario.workspace
    tables = (table.get("rows", []) for table in workspace.get("tables", []))
    texts = [
        *scenario.trigger.values(),
        *(agent["role"] for agent in workspace["agents"]),
        *(note.get("body", "") for note in workspace.get("notes", [])),
        *(memory["text"] for memory in workspace.get("memories", [])),
        *(" ".join(str(cell) for row in rows for cell in row.values()) for rows in tables),
        *(
            re.sub(r"<script.*?</script>|<[^<>]*>", " ", page, flags=re.S)
            for page in scenario.fixtures.values()
        ),
    ]
    for text in texts:
        if len(_words(text)) >= SHARED_WORDS:
            yield from shingles(text, SHARED_WORDS)
