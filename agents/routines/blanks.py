"""The columns that Fill has the model fill, and what may go in each."""

import re
from dataclasses import dataclass

from django import forms

from agents.routines.amounts import amount_in, as_cell
from agents.routines.fields import ValuesField, pairs_in
from agents.step_format.schema import Schema
from workspace.models import Value
from workspace.text import fold, name_key

_RANGE = re.compile(r"(?:from )?(-?\d{1,9}) ?(?:-|–|—|\.\.|to) ?(-?\d{1,9})")


_KINDS = {"": "text", "string": "text", "text": "text", "number": "number", "integer": "number"}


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
        """Returns the value as the schema spells it: a server that ignores that lets `"4"` through."""
        if self.choices:
            word = ("yes" if value else "no") if isinstance(value, bool) else fold(str(value))
            return next((choice for choice in self.choices if fold(choice) == word), value)
        if self.kind == "number" and isinstance(value, str):
            amount = amount_in(value)
            return as_cell(amount.number) if amount else value
        return value.strip() if isinstance(value, str) else value


def blanks_in(text: str) -> list[Blank]:
    return [_blank(column, kind.rstrip(".")) for column, kind in pairs_in(text)]


def _blank(column: str, kind: str) -> Blank:
    if fold(kind) in _KINDS:
        return Blank(column, _KINDS[fold(kind)])
    if found := _RANGE.fullmatch(fold(kind)):
        low, high = sorted(map(int, found.groups()))
        return Blank(column, "number", (low, high))
    choices = tuple(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;/|]| or ", kind)))))
    # `summary: text, score` is a second column without its type, not a choice between two words.
    first = fold(re.split("[,;]", kind)[0])
    if len(choices) < 2 or first in _KINDS or _RANGE.fullmatch(first) or re.search(r"\w ?[:=] ", kind):
        raise forms.ValidationError(
            f"{column}: “{kind}” is not a type. Use text, number, a range like 1-5, or choices like yes/no."
        )
    return Blank(column, choices=choices)


class BlanksField(ValuesField):
    """Lines of `column: type`."""

    widget = forms.Textarea({"rows": 3})

    def validate(self, value: str) -> None:
        forms.CharField.validate(self, value)
        if not all(name_key(blank.column) and "," not in blank.column for blank in blanks_in(value)):
            raise forms.ValidationError("Write one column and its type on each line, like score: 1-5.")
