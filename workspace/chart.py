"""A row's prices over time, as the coordinates of a chart."""

import math
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from workspace import clock
from workspace.history import history_of
from workspace.models import Row, Value
from workspace.rows import as_text
from workspace.text import as_number, fold

MAX_POINTS = 1_000
LEFT, RIGHT, TOP, BOTTOM = 64, 712, 12, 188


@dataclass(frozen=True)
class Level:
    text: str
    y: float


@dataclass(frozen=True)
class Point:
    at: datetime
    text: str
    x: float
    y: float


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    ticks: list[Level]
    target: Level | None
    lowest: Point
    highest: Point

    @property
    def line(self) -> str:
        """Returns the SVG path of the prices, in steps and on to now: a price holds until the next one."""
        first, *rest = self.points
        return f"M{first.x} {first.y}" + "".join(f"H{point.x}V{point.y}" for point in rest) + f"H{RIGHT}"


def _amount(value: Value) -> float | None:
    return as_number(fold("".join(c for c in as_text(value) if unicodedata.category(c) != "Sc")))


def _ticks(low: float, high: float) -> list[float]:
    """Returns a few round numbers that enclose `low` and `high`."""
    margin = (high - low) / 20 or abs(high) / 10 or 1
    rough = (high - low + 2 * margin) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= rough)
    first, last = math.floor((low - margin) / step), math.ceil((high + margin) / step)
    return [step * n for n in range(first if low < 0 else max(first, 0), last + 1)]


def price_chart(row: Row) -> Chart | None:
    """Charts the column named price, with a line for the one named target. Returns None with no prices."""
    columns = {column.key: column for column in row.table.columns}
    if "price" not in columns:
        return None
    key = str(columns["price"].pk)
    written = history_of(row).filter(after__has_key=key).reverse().values_list("at", "after")[:MAX_POINTS]
    amounts = [(at, as_text(after[key]), _amount(after[key])) for at, after in list(written)[::-1] if after]
    prices = [(at, text, amount) for at, text, amount in amounts if amount is not None]
    if not prices:
        return None
    wanted = row.values([columns["target"]]).popitem()[1] if "target" in columns else ""
    target = _amount(wanted)
    shown = [amount for _, _, amount in prices] + ([] if target is None else [target])
    ticks = _ticks(min(shown), max(shown))
    start = min(at for at, _, _ in prices)
    span = (max(clock.now(), *(at for at, _, _ in prices)) - start).total_seconds() or 1

    def height(amount: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (amount - ticks[0]) / ((ticks[-1] - ticks[0]) or 1), 1)

    points = [
        Point(at, text, round(LEFT + (RIGHT - LEFT) * (at - start).total_seconds() / span, 1), height(amount))
        for at, text, amount in prices
    ]
    by_amount = [point for _, point in sorted(zip(shown, points, strict=False), key=lambda pair: pair[0])]
    return Chart(
        points,
        ticks=[Level(f"{tick:,.10g}", height(tick)) for tick in ticks],
        target=None if target is None else Level(as_text(wanted), height(target)),
        lowest=by_amount[0],
        highest=by_amount[-1],
    )
