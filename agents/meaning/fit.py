"""How well each item fits the owner's interests and judgements.

An item starts at its nearness to the nearest interest, less a share of that to what is unwanted. Judged items
then correct those near them, and last each item is blended with its neighbours: a headline that names only a
player is lifted by the ones that name his sport. The scale is fixed, so that a thin week has no high fit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agents.meaning.encoders import Array
from agents.meaning.jobs import Ranking
from agents.meaning.vectors import by_meaning, by_words, unit

PHRASINGS = ("{}", "News about {}", "An article about {}.")
PART_WEIGHT = 0.8
USUAL, MOST_SHIFT, ENOUGH_ITEMS = 0.095, 0.04, 20
UNWANTED_WEIGHT, UNRELATED = 0.3, 0.05
LIKED, LEAST_CORRECTION, CAUTION = 0.3, 0.08, 0.5
NEIGHBOURS, NEIGHBOUR_WEIGHT, MOST_BLEND = 20, 4, 2
FITS = (0, 20, 40, 60, 80, 100)
# The nearness that earns each of those fits. Texts share fewer words than meanings.
BY_MEANING, BY_WORDS = (-0.1, 0.12, 0.19, 0.25, 0.32, 0.8), (-0.02, 0.02, 0.04, 0.1, 0.2, 0.8)


@dataclass(frozen=True)
class Space:
    items: Array
    wanted: Array  # Each item's nearness to each interest.
    unwanted: Array

    @classmethod
    def of(cls, job: Ranking) -> "Space":
        lines = [*job.interests.wanted, *job.interests.unwanted]
        # A line may be one subject or a list of them, so it counts both as a whole and by its parts.
        parts = [[line, *re.split(r"[,;:、] ?", line)[:20]] for line in lines]
        phrasings = PHRASINGS if job.model else PHRASINGS[:1]
        texts = [item.whole for item in job.items]
        texts += [phrasing.format(part) for own in parts for part in own for phrasing in phrasings]
        found = by_meaning(texts, job.model) if job.model else by_words(texts)
        items, rest = np.split(found, [len(job.items)])
        to_parts = iter(unit(rest.reshape(-1, len(phrasings), found.shape[1]).sum(1)) @ items.T)
        nearness = np.zeros((len(items), len(lines)), np.float32)
        for number, own in enumerate(parts):
            weights = [1, *[PART_WEIGHT] * (len(own) - 1)]
            nearness[:, number] = np.max([weight * next(to_parts) for weight in weights], axis=0)
        return cls(items, *np.split(nearness, [len(job.interests.wanted)], axis=1))


def fits(job: Ranking, space: Space) -> list[float]:
    scale = BY_MEANING if job.model else BY_WORDS
    if job.interests.wanted:
        scores = space.wanted.max(1)
        if job.model and len(scores) >= ENOUGH_ITEMS:
            # Many interests, or broad ones, are a little near to everything.
            scores = scores + USUAL - np.clip(np.median(scores), USUAL - MOST_SHIFT, USUAL + MOST_SHIFT)
    else:
        # With nothing asked for, everything passes until something is liked.
        scores = np.full(len(space.items), scale[1 if any(item.wanted for item in job.items) else 3])
    scores = scores - UNWANTED_WEIGHT * (space.unwanted.max(1, initial=UNRELATED) - UNRELATED)
    scores = _blended(_corrected(scores, job, space.items), space.items)
    return [round(float(fit), 1) for fit in np.interp(scores, scale, FITS)]


def _corrected(scores: Array, job: Ranking, items: Array) -> Array:
    """Spreads the error on each judged item to those near it, by kernel ridge regression."""
    judged = [place for place, item in enumerate(job.items) if item.wanted is not None]
    errors = [
        max(LIKED - scores[place], LEAST_CORRECTION)
        if job.items[place].wanted
        else min(-scores[place], -LEAST_CORRECTION)
        for place in judged
    ]
    near = items @ items[judged].T
    return np.asarray(scores + near @ np.linalg.solve(near[judged] + CAUTION * np.eye(len(judged)), errors))


def _blended(scores: Array, items: Array) -> Array:
    count = min(NEIGHBOURS, len(items) // 10)
    if not count:
        return scores
    blended = np.empty(len(items))
    for place, near in enumerate(items @ items.T):
        near[place] = 0
        nearest = np.argpartition(near, -count)[-count:]
        weights = NEIGHBOUR_WEIGHT * np.maximum(near[nearest], 0) ** 2
        # Where all items are alike, as job postings are, the neighbours must not drown the item itself.
        weights /= max(weights.sum() / MOST_BLEND, 1)
        blended[place] = (scores[place] + weights @ scores[nearest]) / (1 + weights.sum())
    return blended


def reasons(job: Ranking, space: Space) -> Iterator[tuple[str, int | None]]:
    """Yields each item's nearest interest, if any is near, and the place of a liked item if one is nearer."""
    liked = [place for place, item in enumerate(job.items) if item.wanted]
    related, least = (BY_MEANING if job.model else BY_WORDS)[1:3]
    for place, (to_interests, to_liked) in enumerate(
        zip(space.wanted, space.items @ space.items[liked].T, strict=True)
    ):
        nearest = to_interests.max(initial=0)
        interest = job.interests.wanted[to_interests.argmax()] if nearest > related else ""
        is_like = place not in liked and to_liked.max(initial=0) > max(nearest, least)
        yield interest, liked[to_liked.argmax()] if is_like else None
