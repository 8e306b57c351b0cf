"""Finding the items that tell one story, by average-link clustering.

Only titles are compared, since a feed may give every item the same text. Meaning alone joins whatever shares
a subject, so rare words count as much. Two lone items must be very alike, while a story that many tell takes
in looser ones.
"""

from collections.abc import Sequence

import numpy as np

from agents.meaning.encoders import Array
from agents.meaning.jobs import ModelFiles
from agents.meaning.vectors import by_meaning, by_words

FOR_A_PAIR, FOR_MANY = 0.4, 0.125
STRICTER = {"multilingual": 0.02}  # It finds unrelated titles more alike.
# The more items there are, the more are alike by chance or by subject.
FEW_ITEMS, FOR_A_CROWD = 150, 0.06


def firsts(titles: Sequence[str], model: ModelFiles | None) -> dict[int, int]:
    """Returns, for the place of each item that shares its story, the place of the story's first."""
    if len(titles) < 2:
        return {}
    words = by_words(titles)
    meanings = by_meaning(titles, model) if model else words
    meanings[[not title for title in titles]] = 0
    alike = (meanings @ meanings.T + words @ words.T) / 2
    np.fill_diagonal(alike, -np.inf)
    members = [[place] for place in range(len(titles))]
    sizes = np.ones(len(titles))
    least = FOR_MANY + FOR_A_CROWD * np.log(max(len(titles) / FEW_ITEMS, 1))
    least += STRICTER.get(model.name, 0) if model else 0

    def joinable(place: int) -> Array:
        needed = least + (FOR_A_PAIR - FOR_MANY) / (sizes[place] * sizes)
        return np.asarray(np.where(alike[place] > needed, alike[place], -np.inf))

    best = np.array([joinable(place).max() for place in range(len(titles))])
    while best.max() > 0:
        one = int(best.argmax())
        other = int((options := joinable(one)).argmax())
        if options[other] < best[one]:  # Its partner has joined another since.
            best[one] = options[other]
            continue
        alike[one] = alike[:, one] = np.average(alike[[one, other]], axis=0, weights=sizes[[one, other]])
        alike[other] = alike[:, other] = best[other] = -np.inf
        members[one], members[other] = members[one] + members[other], []
        sizes[one] += sizes[other]
        best[one] = joinable(one).max()
    return {place: min(story) for story in members if len(story) > 1 for place in story}
