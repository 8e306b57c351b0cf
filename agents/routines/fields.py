"""The fields of a routine's settings. Each knows the columns that it names, and follows their renames."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from django import forms

from agents.routines.price_targets import amount_in, as_cell
from agents.step_format.schema import Schema
from workspace.errors import Refused
from workspace.models import Named, Value
from workspace.query import MAX_QUERY, readings
from workspace.text import MAX_NAME, fold, name_key, one_line

N = TypeVar("N", bound=Named)
Respell = Callable[[str], str]

_RANGE = re.compile(r"(?:from )?(-?\d{1,9}) ?(?:-|–|—|\.\.|to) ?(-?\d{1,9})")
_KINDS = {"": "text", "string": "text", "text": "text", "number": "number", "integer": "number"}


def named(things: Iterable[N], name: str) -> N | None:
    """The one that has this name or, failing that, had it."""
    key, things = name_key(name), list(things)
    now = (thing for thing in things if thing.key == key)
    return next(now, None) or next((thing for thing in things if key in thing.former_keys), None)


@dataclass(frozen=True)
class Blank:
    """A column for the model to fill, and what may go in it."""

    column: str
    kind: str = "text"
    bounds: tuple[int, int] | None = None
    choices: tuple[str, ...] = ()

    @property
    def schema(self) -> Schema:
        if self.bounds:
            return {"type": "integer", "minimum": self.bounds[0], "maximum": self.bounds[1]}
        if self.choices:
            return {"type": "string", "enum": list(self.choices)}
        return {"type": ["number", "null"] if self.kind == "number" else "string"}

    @property
    def words(self) -> str:
        if self.bounds:
            return f"a whole number from {self.bounds[0]} to {self.bounds[1]}"
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        return "a number, or null if unknown" if self.kind == "number" else "text"

    def respelt(self, value: Value) -> Value:
        """A server that doesn't hold the model to the schema lets through `"4"` and `"Yes"`."""
        if self.choices:
            word = ("yes" if value else "no") if isinstance(value, bool) else fold(str(value))
            return next((choice for choice in self.choices if fold(choice) == word), value)
        if self.kind == "number" and isinstance(value, str):
            amount = amount_in(value)
            return as_cell(amount.number) if amount else value
        return value.strip() if isinstance(value, str) else value


def pairs_in(text: str) -> list[tuple[str, str]]:
    """Lines of `name: value` or `name=value`."""
    lines = (one_line(line).lstrip("-*• ") for line in text.splitlines())
    parts = ([*re.split(r" ?[:=] ?", line, maxsplit=1), ""] for line in lines if line)
    return [(part[0], part[1]) for part in parts]


def blanks_in(text: str) -> list[Blank]:
    return [_blank(column, kind) for column, kind in pairs_in(text)]


def _blank(column: str, kind: str) -> Blank:
    if fold(kind) in _KINDS:
        return Blank(column, _KINDS[fold(kind)])
    if found := _RANGE.fullmatch(fold(kind)):
        low, high = sorted(map(int, found.groups()))
        return Blank(column, "number", (low, high))
    choices = tuple(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;/|]| or ", kind)))))
    if len(choices) < 2:
        raise forms.ValidationError(
            f"{column}: “{kind}” is not a type. Use text, number, a range like 1-5, or choices like yes/no."
        )
    return Blank(column, choices=choices)


class NameField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NAME, **options)


class TableField(NameField):
    pass


class NoteField(NameField):
    pass


class TeammateField(NameField):
    pass


class ColumnsField(forms.CharField):
    """Names columns of the routine's table. With `written`, the routine writes to them."""

    def __init__(self, *, written: bool = False, **options: Any) -> None:
        options.setdefault("max_length", MAX_NAME)
        super().__init__(**options)
        self.written = written

    def columns(self, value: str) -> list[str]:
        return [value] if value else []

    def respelt(self, value: str, respell: Respell) -> str:
        return value and respell(value)


class ListField(ColumnsField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_QUERY, **options)

    def columns(self, value: str) -> list[str]:
        return list(filter(None, map(str.strip, re.split("[,;]", value))))

    def respelt(self, value: str, respell: Respell) -> str:
        return ", ".join(map(respell, self.columns(value)))


class ValuesField(ColumnsField):
    """Lines of `column: value`."""

    widget = forms.Textarea({"rows": 2})

    def __init__(self, **options: Any) -> None:
        super().__init__(written=True, max_length=MAX_QUERY, **options)

    def to_python(self, value: Any) -> str:
        return self.respelt(super().to_python(value) or "", str)

    def validate(self, value: str) -> None:
        super().validate(value)
        for column, given in pairs_in(value):
            if not name_key(column) or not given:
                raise forms.ValidationError("Write a column and its value on each line, like status: new.")

    def columns(self, value: str) -> list[str]:
        return [column for column, _ in pairs_in(value)]

    def respelt(self, value: str, respell: Respell) -> str:
        return "\n".join(f"{respell(column)}: {given}".strip() for column, given in pairs_in(value))


class BlanksField(ValuesField):
    """Lines of `column: type`."""

    widget = forms.Textarea({"rows": 3})

    def validate(self, value: str) -> None:
        forms.CharField.validate(self, value)
        if not all(name_key(blank.column) and "," not in blank.column for blank in blanks_in(value)):
            raise forms.ValidationError("Write one column and its type on each line, like score: 1-5.")


class QueryField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_QUERY - 100, required=False, **options)

    def validate(self, value: str) -> None:
        try:
            readings(value, [])
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


def respelt_query(query: str, renames: dict[str, str]) -> str:
    """`renames` has the present name of each former key."""
    if not renames:
        return query
    former = "|".join(
        "[ _]".join(map(re.escape, key.split())) for key in sorted(renames, key=len, reverse=True)
    )
    condition = rf"""(?<![\w-])(?:{former})(?=["'`]?\s*[=!<>~:])"""
    return re.sub(condition, lambda found: renames.get(name_key(found[0]), found[0]), query, flags=re.I)
