"""The fields of a routine's settings. Each knows the columns that it names, and follows their renames."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django import forms

from workspace.errors import Refused
from workspace.query import MAX_QUERY, readings
from workspace.text import MAX_NAME, name_key, one_line

OPTIONAL = "Leave it empty to do without."

_NEXT_PAIR = re.compile(r"(?<=\S) ?[,;](?=\s*[^\W\d][\w -]{0,200}[:=](?!//))")

T = TypeVar("T")
Respell = Callable[[str], str]


def pairs_in(text: str) -> list[tuple[str, str]]:
    """Returns each `name: value` or `name=value`. They are on lines of their own, or between commas."""
    lines = (one_line(line).lstrip("-*• ").rstrip(",; ") for line in _NEXT_PAIR.sub("\n", text).splitlines())
    parts = ([*re.split(r" ?[:=] ?", line, maxsplit=1), ""] for line in lines if line)
    return [(part[0], part[1]) for part in parts]


class Setting(Generic[T]):
    """Tells the type checker that a field, read from settings, gives its value."""

    if TYPE_CHECKING:

        def __get__(self, settings: object, kind: object) -> T: ...


class TextField(forms.CharField, Setting[str]):
    pass


class ChoiceField(forms.ChoiceField, Setting[str]):
    pass


class SwitchField(forms.BooleanField, Setting[bool]):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)


class LimitField(forms.IntegerField, Setting[int]):
    def __init__(self, label: str, initial: int, most: int, help_text: str = "", *, least: int = 1) -> None:
        super().__init__(label=label, initial=initial, min_value=least, max_value=most, help_text=help_text)


class NameField(TextField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NAME, **options)


class TableField(NameField):
    pass


class NoteField(NameField):
    pass


class TeammateField(NameField):
    pass


class ColumnsField(TextField):
    """Names columns of the routine's table. With `written`, the routine writes to them.

    With `only_if`, it is hidden and empty unless the setting of that name has that value. With
    `if_there`, the table need not have the column, as long as the setting is at its default.
    """

    def __init__(
        self,
        *,
        written: bool = False,
        only_if: tuple[str, str] | None = None,
        if_there: bool = False,
        **options: Any,
    ) -> None:
        options.setdefault("max_length", MAX_NAME)
        super().__init__(**options)
        self.written, self.only_if, self.if_there = written, only_if, if_there

    def columns(self, value: str) -> list[str]:
        return [value] if value else []

    def respelt(self, value: str, respell: Respell) -> str:
        return value and respell(value)


def output(what: str, initial: str = "", *, required: bool = False, **options: Any) -> ColumnsField:
    """Returns the field for one column that the routine writes."""
    return ColumnsField(
        label=f"Column for {what}", initial=initial, written=True, required=required, **options
    )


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


class QueryField(TextField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_QUERY - 100, required=False, **options)

    def validate(self, value: str) -> None:
        try:
            readings(value, [])
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


def respelt_query(query: str, renames: dict[str, str]) -> str:
    """Returns the query with today's columns. `renames` has the present name of each former key."""
    if not renames:
        return query
    former = "|".join(
        "[ _]".join(map(re.escape, key.split())) for key in sorted(renames, key=len, reverse=True)
    )
    condition = rf"""(?<![\w-])(?:{former})(?=["'`]?\s*[=!<>~:])"""
    return re.sub(condition, lambda found: renames.get(name_key(found[0]), found[0]), query, flags=re.I)
