"""What a run takes on disk, beside LangGraph. Both sides count the rows that they wrote."""

from bench.speed import clerk, step
from bench.speed.figures import Figure, Options


def measure(options: Options) -> list[Figure]:
    return step.in_sandbox(_compare, 3 if options.quick else 50)


def _compare(model_url: str, count: int) -> list[Figure]:
    both = step.sides(model_url)
    grown = []
    for side in both:
        before = _kilobytes(side)
        for _ in range(count):
            side.run()
        grown.append((_kilobytes(side) - before) / count)
    step.check(both, count)
    return [Figure(f"Disk for a run of {clerk.STEPS} steps", "kB", grown[0], grown[1], at_most=0.25)]


def _kilobytes(side: step.Side) -> float:
    """Returns the size that the database file has once its log has been moved into it."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return float(side.database.execute(query).fetchone()[0]) / 1000
