"""Turning a parsed query into tests, by how the table's columns are read, and saying what it passes over."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from workspace import cells, clock
from workspace.models import Cell, Column
from workspace.query import ROW_ID, Condition, Group, Move, Part, Query, Word
from workspace.row_tests import Every, Has, Not, RowId, Some, Test, Versus
from workspace.text import counted, name_key
from workspace.values.dates import order_of, relative_date
from workspace.values.meaning import in_words, meaning, unit_in_words
from workspace.values.numbers import is_bound, is_known_unit
from workspace.values.reading import (
    COMMA,
    DATE,
    DAY_FIRST,
    MONTH_FIRST,
    PLAIN,
    POINT,
    TEXT,
    TIME,
    UNSETTLED,
    Meaning,
    Reading,
    comparable,
    currencies_of,
    is_amount,
)

ORDERINGS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_KINDS = {TEXT: "text", DATE: "a date", TIME: "a time", PLAIN: "a number"}


class Columns:
    """A table's columns as a query sees them. What they hold is looked up once, and only if needed."""

    def __init__(self, columns: Sequence[Column], *, former_names: bool = False) -> None:
        former = {key: column for column in columns for key in column.former_keys if former_names}
        self.all, self.by_key = columns, former | {column.key: column for column in columns}

    @cached_property
    def tallies(self) -> Mapping[int, Counter[tuple[str, str]]]:
        return cells.tallies(self.all)

    @cached_property
    def readings(self) -> dict[int, Reading]:
        return cells.readings(self.all, self.tallies)

    def units(self, column: Column) -> Counter[str]:
        """Returns how many of its cells have each unit."""
        found = Counter[str]()
        for (unit, _), count in self.tallies[column.pk].items():
            found[unit] += count
        return found

    def now(self) -> datetime:
        return clock.now().astimezone(self.readings[self.all[0].pk].zone)

    def test(self, part: Part, move: Callable[[Move], Test] | None = None) -> Test:
        match part:
            case Group(parts, either, negated):
                tests = [self.test(one, move) for one in parts]
                test = tests[0] if len(tests) == 1 else (Some if either else Every)(tests)
                return Not(test) if negated else test
            case Word(text):
                return Has(*(column.pk for column in self.all), folded__contains=text)
            case Move():
                assert move
                return move(part)
        if part.operator == "!=":
            return Not(self.test(replace(part, operator="=")))
        if part.column == ROW_ID and ROW_ID not in self.by_key:
            is_id = part.value.isdecimal() and len(part.value) <= 18
            return RowId(ORDERINGS.get(part.operator, "exact"), int(part.value)) if is_id else Some(())
        return self._ordering(part) if part.operator in ORDERINGS else self._equality(part)

    def column(self, key: str) -> Column:
        return self.by_key[key]

    def value(self, condition: Condition) -> Meaning:
        """Returns what a condition's value means in its column."""
        text = condition.value
        if not (any(map(str.isdigit, text)) or text in ("now", "today", "tomorrow", "yesterday")) or is_bound(
            text
        ):
            return Meaning()
        reading = self.readings[self.column(condition.column).pk]
        found = relative_date(text, self.now()) or meaning(text, reading)
        if found.shows == UNSETTLED and is_amount(found.unit) and "000" in text:
            # Nobody asks for `price>1,000` and means 1.
            found = meaning(text, replace(reading, chosen=POINT if "," in text else COMMA))
        # In `price<50 urgent` the last word is no unit.
        return found if is_known_unit(found.unit) or found.unit in reading.units else Meaning()

    def other(self, condition: Condition) -> Column | None:
        """Returns the column that a condition has as its value."""
        is_name = not condition.quoted and condition.operator != "~"
        found = self.by_key.get(name_key(condition.value)) if is_name else None
        return found if found != self.column(condition.column) else None

    def versus(self, column: Column, lookup: str, other: Column) -> Versus:
        pairs = ((one, two) for one in self.units(column) for two in self.units(other))
        fitting = [pair for pair in pairs if comparable(*pair) or pair == (TEXT, TEXT)]
        return Versus(column.pk, lookup, other.pk, fitting)

    def _amounts(self, column: Column, value: Meaning, **bounds: object) -> Has:
        held = self.units(column).keys() - {TEXT}
        fitting = {unit for unit in held if comparable(unit, value.unit)}
        # Without the unit, the index on the number answers alone.
        return Has(column.pk, **bounds, **({} if fitting == held else {"unit__in": sorted(fitting)}))

    def _ordering(self, condition: Condition) -> Test:
        column, lookup = self.column(condition.column), ORDERINGS[condition.operator]
        if other := self.other(condition):
            return self.versus(column, lookup, other)
        # An empty cell, or `n/a` in a column of prices, is neither above nor below anything.
        if (value := self.value(condition)).number is None:
            return Has(column.pk, head__gt="", unit__exact=TEXT, **{f"folded__{lookup}": condition.value})
        if value.span and lookup in ("gt", "lte"):
            lookup, value = (
                {"gt": "gte", "lte": "lt"}[lookup],
                value._replace(number=value.number + value.span),
            )
        return self._amounts(column, value, **{f"number__{lookup}": value.number})

    def _equality(self, condition: Condition) -> Test:
        column, text = self.column(condition.column), condition.value
        if not text:
            return Not(Has(column.pk, head__gt=""))
        value = Meaning() if condition.operator == "~" else self.value(condition)
        tests: list[Test] = [Has(column.pk, head__exact=text[: Cell.HEAD], folded__exact=text)]
        if condition.operator != "=":
            words = {"unit__in": (TEXT, DATE, TIME)} if value.unit == PLAIN else {}
            tests = [Has(column.pk, folded__contains=text, **words)]
        if value.number is not None:
            within = {"number__gte": value.number, "number__lt": value.number + value.span}
            tests.append(
                self._amounts(column, value, **(within if value.span else {"number__exact": value.number}))
            )
        if other := self.other(condition):
            tests.append(self.versus(column, "exact", other))
        return tests[0] if len(tests) == 1 else Some(tests)

    def hints(self, query: Query) -> Iterator[str]:
        """Yields what the query did that its writer may not expect."""
        for condition in query.conditions:
            if condition.column in self.by_key and condition.operator != "~" and not self.other(condition):
                yield from self._hints(condition)
        if column := self.named_as_word(query):
            yield (
                f"“{column}” was looked for as a word in any cell. Write a condition like {column}=… or "
                f"{column}<…. One on a change works only in an alert."
            )

    def named_as_word(self, query: Query) -> Column | None:
        """Returns a column whose name stands among other words, as in `price above 50`."""
        pieces = [piece for word in query.words for piece in re.split(r"[<>=!]+", word)]
        found = filter(None, (self.by_key.get(name_key(piece)) for piece in pieces))
        return next(found, None) if len(pieces) > 1 else None

    def _hints(self, condition: Condition) -> Iterator[str]:
        column, value = self.column(condition.column), self.value(condition)
        if value.shows == UNSETTLED and value.number is not None:
            yield f"{condition.value} was read as {in_words(value.number, value.unit)}."
        if condition.operator not in ORDERINGS:
            return
        units = self.units(column)
        skipped = {u: n for u, n in units.items() if u != value.unit and not comparable(u, value.unit)}
        if skipped:
            why = ", ".join(
                f"{n:,} {'is' if n == 1 else 'are'} {kind_of(u)}" for u, n in sorted(skipped.items())
            )
            yield (
                f"{counted(sum(skipped.values()), 'cell')} of {column} can't be compared with "
                f"“{condition.value}”, which is {kind_of(value.unit)}: {why}."
            )
        if value.unit == PLAIN and (mixed := mixed_currencies(units)):
            yield f"{column} holds {mixed}, compared by the number alone. Name a currency to keep to it."


def kind_of(unit: str) -> str:
    # Any other unit is a word from a cell, which may be untrusted.
    return _KINDS.get(unit, f"in {unit}" if is_known_unit(unit) else "in another unit")


def mixed_currencies(units: Mapping[str, int]) -> str:
    """Returns the currencies among these units in words, if they aren't all one."""
    money = sorted(filter(currencies_of, units))
    return "" if all(comparable(one, other) for one in money for other in money) else " and ".join(money)


def how_read(known: Columns, column: Column) -> str:
    """Returns in a few characters how a column is read, or "" if it holds text."""
    units, reading = known.units(column), known.readings[column.pk]
    usual = max(units, key=units.__getitem__, default=TEXT)
    shows = {shows for _, shows in reading.shown} - {""}
    doubtful = Cell.objects.filter(column=column, shows=UNSETTLED, row__deleted=False)
    text, unit = doubtful.values_list("head", "unit")[0] if UNSETTLED in shows else ("", "")
    if usual == DATE:
        if shows & {DAY_FIRST, MONTH_FIRST} or re.match(r"\D*\d\d?[-/.]", text):
            return "day/month" if order_of(text, reading) == DAY_FIRST else "month/day"
        return "date"
    if not is_amount(usual):
        return "time" if usual else ""
    named = [
        unit_in_words(unit)
        for unit in sorted(units)
        if is_amount(unit) and is_known_unit(unit) and unit != PLAIN
    ]
    if sample := re.search(r"\d+[.,]\d+", text):
        named.append(f"{sample[0]} = {meaning(text, reading, unit).number:g}")
    return ", ".join(named[-3:]) or "number"
