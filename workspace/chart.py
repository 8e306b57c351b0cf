"""A row's prices over time, as the coordinates of a chart."""

import math
from dataclasses import dataclass
from datetime import datetime

from workspace import cells, clock
from workspace.models import Row
from workspace.past_values import past_values
from workspace.text import as_text
from workspace.values.reading import comparable, is_amount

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
    left_out: int  # Earlier prices in another currency.

    @property
    def line(self) -> str:
        """Returns the SVG path of the prices, in steps and on to now: a price holds until the next one."""
        first, *rest = self.points
        return f"M{first.x} {first.y}" + "".join(f"H{point.x}V{point.y}" for point in rest) + f"H{RIGHT}"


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
    column, now = columns["price"], {cell.column_id: cell for cell in row.cells.all()}
    past = [
        one for one in past_values(row.pk, column, cells.readings([column])[column.pk]) if is_amount(one.unit)
    ]
    prices = [(one.at, one.text, one.number or 0) for one in past if comparable(one.unit, past[-1].unit)]
    if not prices:
        return None
    wanted = now.get(columns["target"].pk) if "target" in columns else None
    target = wanted.number if wanted and comparable(wanted.unit, past[-1].unit) else None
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
        target=Level(as_text(wanted.value), height(target)) if wanted and target is not None else None,
        lowest=by_amount[0],
        highest=by_amount[-1],
        left_out=len(past) - len(prices),
    )
