"""A routine's typed settings, and the form that checks them for the admin and for team files."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, TypeVar

from django import forms

from agents.alerts.editing import Target
from agents.routines.fields import ColumnsField, NoteField, QueryField, Setting, TableField
from agents.tools.source_lists import SourceList
from policies.scopes import Scope
from workspace.models import Column, Table, named
from workspace.text import name_key

F = TypeVar("F", bound=forms.Field)


class Settings:
    """A subclass has a field from `fields` for each setting, `table` among them. An instance has values."""

    table: TableField

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    def check(self) -> None:
        """Raises a ValidationError, by field, if settings that are each valid don't go together."""

    def problems(self, scope: Scope) -> Iterable[str]:
        """Returns what keeps the routine from running, besides a table, column or note out of reach."""
        return ()

    def source_list(self) -> SourceList | None:
        """Returns where the routine finds the addresses that it fetches, if it does."""
        return None

    def target(self, table: Table) -> Target | None:
        """Returns the alert that goes with the routine, if one does."""
        return None

    @classmethod
    @cache
    def form(cls) -> type["SettingsForm"]:
        fields: dict[str, Any] = {
            name: field for name, field in vars(cls).items() if isinstance(field, Setting)
        }
        return type(f"{cls.__name__}Form", (SettingsForm,), fields | {"settings": cls})

    def of_kind(self, kind: type[F]) -> Iterator[tuple[str, F, str]]:
        """Yields the name, the field and the value of each setting with such a field that isn't empty."""
        for name, field in self.form().base_fields.items():
            if isinstance(field, kind) and (value := getattr(self, name)):
                yield name, field, value

    def notes_used(self) -> list[str]:
        return [title for _, _, title in self.of_kind(NoteField)]

    def columns_used(self, there: Sequence[Column] = ()) -> dict[str, bool]:
        """Returns each column that it needs or, being `there`, would use, and whether it writes to it."""
        used: dict[str, bool] = {}
        for _, field, value in self.of_kind(ColumnsField):
            if field.if_there and value == field.initial and not named(there, value):
                continue
            used |= {column: used.get(column, False) or field.written for column in field.columns(value)}
        return used

    def row_query(self) -> str:
        return next((query for _, _, query in self.of_kind(QueryField)), "")


class SettingsForm(forms.Form):
    settings: ClassVar[type[Settings]]

    def clean(self) -> None:
        data, written = self.cleaned_data, set()
        for name, field in self.fields.items():
            if not isinstance(field, ColumnsField):
                continue
            if field.only_if and data.get(field.only_if[0]) != field.only_if[1]:
                data[name] = ""
            for column in field.columns(data.get(name, "")) if field.written else ():
                if name_key(column) in written:
                    raise forms.ValidationError({name: f"Two settings write to the column {column}."})
                written.add(name_key(column))
        if not self.errors:
            self.settings(**data).check()
