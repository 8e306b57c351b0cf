"""An alert's query, ready to judge rows: whether one matches, and whether that is news."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agents.alerts import moves
from agents.alerts.rows import Latest, Seen
from agents.models import Alert
from workspace.errors import Refused
from workspace.models import Column
from workspace.query import HIGHEST, LOWEST, Condition, Group, Move, Part, Query, readings
from workspace.query_meaning import ORDERINGS, Columns
from workspace.row_matching import plausible
from workspace.row_tests import Some, Test
from workspace.values.dates import relative_date
from workspace.values.reading import comparable, is_amount

CLEAR_MOVE = 0.05
_MINUTE, _DAY = "%Y-%m-%d %H:%M", "%Y-%m-%d"


def readings_of(when: str, known: Columns) -> list[Query]:
    """Returns what an alert's text may mean, or refuses it: an alert must not guess."""
    found = plausible(readings(when, list(known.by_key), moves=True), known)
    if unknown := found[0].ignored_columns:
        raise Refused(
            f"There is no column called {unknown[0]}. The columns are {', '.join(map(str, known.all))}."
        )
    if loose := re.search(r"[^=~:\s]\s+(or|not)\s*$", when, re.IGNORECASE):
        raise Refused(f"Nothing follows “{loose[1]}”. Finish the condition, or put the word in quotes.")
    if not found[0].root.parts:
        raise Refused("Say which rows to alert on, such as price<50, price fell 10% or new row.")
    return found


class Judge:
    def __init__(self, alert: Alert, known: Columns) -> None:
        found = readings(alert.when, list(known.by_key), moves=True)
        readings_of(alert.when, known)
        self.alert, self.known, self.query = alert, known, found[min(alert.reading, len(found) - 1)]
        self._tests = {move: moves.test_of(move, known, alert.last_row) for move in self.query.moves}
        self.test = known.test(self.query.root, self._tests.__getitem__)
        self.moved = [test for test in self._tests.values() if isinstance(test, moves.Moved)]
        self.best = self._best()
        self.group = known.column(self.best.value) if self.best else None
        self.columns = list(dict.fromkeys(self._columns()))
        self.leaning = next(self._leanings(), None)
        self.period = self._period()
        self.made_for = known.now().strftime(self.period)
        ids = {pk for column in self.columns for pk in (column.pk, column.currency_column_id)}
        is_costly = (self.moved or self.best) and not self.query.words and not self.period
        self._only = ids if is_costly and len(self.moved) + bool(self.best) == len(self._tests) else None

    def _best(self) -> Move | None:
        asserted = list(_asserted(self.query.root))
        if any(move not in asserted for move in self.query.moves):
            raise Refused("A condition on a change can't follow “not”.")
        best = next((one for one in self.query.moves if one.verb in (LOWEST, HIGHEST) and one.value), None)
        if best and (len(self._tests) > 1 or self.query.root.either or best not in self.query.root.parts):
            raise Refused(
                f"“{best.verb} per” goes only with plain conditions that are joined to it by “and”."
            )
        return best

    def _columns(self) -> Iterator[Column]:
        yield from (self.known.column(move.column) for move in self.query.moves if move.column)
        yield from filter(None, [self.group])
        for one in self.query.conditions:
            if one.column in self.known.by_key:
                yield from filter(None, (self.known.column(one.column), self.known.other(one)))

    def _leanings(self) -> Iterator[tuple[Column, int]]:
        """Yields the columns whose amounts it wants low or high, with -1 or 1."""
        yield from [(self.alert.price_column, -1)] if self.alert.price_column else ()
        yield from ((test.column, test.sign) for test in self.moved if test.sign)
        if self.best:
            yield self.known.column(self.best.column), -1 if self.best.verb == LOWEST else 1
        for one in _asserted(self.query.root):
            if isinstance(one, Condition) and one.operator in ORDERINGS and one.column in self.known.by_key:
                yield self.known.column(one.column), -1 if "<" in one.operator else 1

    def _period(self) -> str:
        """Returns the format of the day or minute for which its relative dates hold, or "" if it has none."""
        now = self.known.now()
        spans = [found.span for one in self.query.conditions if (found := relative_date(one.value, now))]
        return "" if not spans else _MINUTE if min(spans) <= 60 else _DAY

    def matching_now(self) -> Test:
        """Returns the test for the rows that may match before anything has changed."""
        return self.known.test(self.query.root, lambda move: moves.IsBest() if self.best else Some(()))

    def cares_for(self, row: Seen) -> bool:
        """Says whether the row's last write can have changed the verdict, to spare reading its past."""
        if self._only is None or row.deleted:
            return True
        newest = row.newest
        return any(row.changes.get(pk or 0) == newest for pk in self._only)

    def holds(self, row: Seen, latest: Latest | None) -> bool:
        row.since = self.alert.since if not latest else latest.since if latest.is_open else latest.told
        return not row.deleted and self.test.holds(row)

    def amount(self, row: Seen) -> float | None:
        cell = row.cells.get(self.leaning[0].pk) if self.leaning else None
        return cell.number if cell and is_amount(cell.unit) else None

    def gain(self, row: Seen, latest: Latest) -> float:
        """Returns by what share of itself the amount has moved on the wanted way, since it was told."""
        if (now := self.amount(row)) is None or latest.number is None or not self.leaning:
            return 0
        return self.leaning[1] * (now - latest.number) / (abs(latest.number) or 1)

    def is_news_again(self, row: Seen, latest: Latest) -> bool:
        """Says whether a row that still matches has made a further clear move."""
        if not self.moved:
            return self.gain(row, latest) >= CLEAR_MOVE
        since, row.since = row.since, latest.told
        again = any(test.holds(row) for test in self.moved)
        row.since = row.since if again else since
        return again

    def mark_best(self, group: Sequence[Seen]) -> None:
        """Marks the rows that lead a group: one for each currency, among those that pass the other tests."""
        assert self.leaning
        column, sign = self.leaning
        priced = [
            (row, cell)
            for row in group
            if not row.deleted and (cell := row.cells.get(column.pk)) and cell.unit
        ]
        lead: dict[str, float] = defaultdict(lambda: float("-inf"))
        for row in group:
            row.is_best = True
        for row, cell in priced:
            if self.test.holds(row):
                lead[cell.unit] = max(lead[cell.unit], sign * (cell.number or 0))
        for row in group:
            row.is_best = False
        for row, cell in priced if len(priced) > 1 else ():
            rivals = (amount for unit, amount in lead.items() if comparable(unit, cell.unit))
            row.is_best = all(sign * (cell.number or 0) >= amount for amount in rivals)

    def when_now(self) -> str:
        """Returns its text with the names that its columns have today."""
        former = {
            key: column
            for key, column in self.known.by_key.items()
            if key != column.key and column in self.columns
        }
        when = self.alert.when
        for key, column in former.items():
            name = "[ _]".join(map(re.escape, key.split()))
            when = re.sub(rf"(?<![\w-]){name}(?![\w-])", column.name.replace("\\", r"\\"), when, flags=re.I)
        return when


def _asserted(group: Group) -> Iterator[Part]:
    for part in () if group.negated else group.parts:
        yield from _asserted(part) if isinstance(part, Group) else [part]
