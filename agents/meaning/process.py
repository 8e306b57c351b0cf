"""The process that answers one job: a pickle comes in on standard input, and one goes out."""

import pickle
import sys
from typing import Any

from agents.meaning import fit, stories, vectors
from agents.meaning.jobs import Job, Nearness, Ranked, Ranking


def answer(job: Job[Any]) -> Any:
    if isinstance(job, Nearness):
        found = vectors.by_meaning([job.query, *job.texts], job.model)
        return (found[1:] @ found[0]).tolist()
    assert isinstance(job, Ranking)
    if not job.items:
        return []
    space = fit.Space.of(job)
    firsts = stories.firsts([item.title for item in job.items[: job.in_stories]], job.model)
    return [
        Ranked(value, *reason, firsts.get(place))
        for place, (value, reason) in enumerate(
            zip(fit.fits(job, space), fit.reasons(job, space), strict=True)
        )
    ]


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(answer(pickle.load(sys.stdin.buffer))))
