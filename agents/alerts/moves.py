"""The conditions on a change, as tests on one row."""

from dataclasses import dataclass

from django.db.models import Q

from agents.alerts.rows import Seen
from workspace.errors import Refused
from workspace.models import Column
from workspace.past_values import Past
from workspace.query import BECAME, CHANGED, FELL, LOWEST, NEW, ROSE, Condition, Move
from workspace.query_meaning import Columns
from workspace.row_tests import CellFacts, RowFacts, Test
from workspace.text import fold
from workspace.values.reading import Meaning, Reading, comparable, is_amount

_ROUNDING = 1e-9
_ANY_AMOUNT = Meaning()


class _AnyRow:
    def q(self) -> Q:
        """Returns every row: the database can't tell, so it offers them all."""
        return Q(pk__gt=0)


@dataclass(frozen=True)
class IsNew(_AnyRow):
    last_row: int

    def holds(self, row: Seen) -> bool:
        return row.pk > self.last_row


class IsBest(_AnyRow):
    def holds(self, row: Seen) -> bool:
        return row.is_best


@dataclass(frozen=True)
class Moved(_AnyRow):
    column: Column
    reading: Reading
    verb: str
    amount: Meaning = _ANY_AMOUNT
    equal: Test | None = None  # For BECAME.

    @property
    def sign(self) -> int:
        """Returns -1 if it is about a fall, 1 if about a rise, and otherwise 0."""
        return 0 if self.verb in (BECAME, CHANGED) else -1 if self.verb in (FELL, LOWEST) else 1

    def holds(self, row: Seen) -> bool:
        return self.start(row) is not None

    def start(self, row: Seen) -> Past | None:
        """Returns the value that the cell has moved from, if it has moved as asked."""
        if self.equal and not self.equal.holds(row):
            return None
        if not (moves := row.moves(self.column, self.reading)):
            return None
        *earlier, now = moves
        if not self.sign:
            return next((one for one in reversed(earlier) if self._differs(one, now)), None)
        if self.verb not in (FELL, ROSE):
            earlier = row.past(self.column, self.reading)[:-1]
        amounts = {one: self.sign * (one.number or 0) for one in earlier if comparable(one.unit, now.unit)}
        if not amounts or now.number is None:
            return None
        start = (min if self.verb in (FELL, ROSE) else max)(amounts, key=amounts.__getitem__)
        moved, least = self.sign * now.number - amounts[start], self.amount.number or 0
        if self.amount.unit == "%" != now.unit:
            least *= abs(amounts[start]) / 100
        elif least and not comparable(self.amount.unit, now.unit):
            return None
        return start if moved > 0 and moved >= least * (1 - _ROUNDING) else None

    def _differs(self, one: Past, now: Past) -> bool:
        if self.equal:
            facts = CellFacts(fold(one.text)[:100], fold(one.text), one.number, one.unit)
            return not self.equal.holds(RowFacts(0, {self.column.pk: facts}))
        if comparable(one.unit, now.unit):
            return one.number != now.number
        return (fold(one.text), one.unit) != (fold(now.text), now.unit)


def test_of(move: Move, known: Columns, last_row: int) -> Test:
    if move.verb == NEW:
        return IsNew(last_row)
    column = known.column(move.column)
    reading, as_condition = known.readings[column.pk], Condition(move.column, "=", move.value)
    if move.verb == BECAME:
        if not move.value or move.value[0] in "<>=!":
            raise Refused(
                f"Say what {column} became, as in “stock became in”, or write {column}<… or {column}=."
            )
        return Moved(column, reading, BECAME, equal=known.test(as_condition))
    if move.verb not in (FELL, ROSE):
        return IsBest() if move.value else Moved(column, reading, move.verb)
    amount = known.value(as_condition)
    if move.value and not (is_amount(amount.unit) and (amount.number or 0) > 0):
        raise Refused(
            f"“{move.value}” is not an amount. Write it like “{column} {move.verb} 10%”, or {column}<50."
        )
    return Moved(column, reading, move.verb, amount)
