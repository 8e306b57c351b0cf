"""What a routine adds to a call, and the typed records that it is stored as."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any, Literal, Self, cast, dataclass_transform

from agents.models import Step


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Record:
    """A subclass is a frozen dataclass, stored as a JSON object less the fields that are at their defaults.

    Stored ones outlive an upgrade, so a field keeps its name, and a new one needs a default.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        """Returns the record in a stored object, and passes over the keys that it has no field for."""
        return cast(Self, cls._adapter().validate_python(stored))

    def stored(self) -> dict[str, Any]:
        return dict(self._adapter().dump_python(self, mode="json", by_alias=True, exclude_defaults=True))

    @classmethod
    @cache
    def _adapter(cls) -> Any:
        from pydantic import TypeAdapter  # It takes a tenth of a second to import.

        return TypeAdapter(cls)


class Validators(Record):
    """What lets a site answer that a page hasn't changed."""

    etag: str = ""
    last_modified: str = ""


Skim = Literal["items", "offer", "changes", "content", "text", "entries"]


class Options(Record):
    """What the gate and the tools read in `Step.options`. A routine's subclass adds what it needs later."""

    then: str = ""  # The routine's method `after_NAME` takes the outcome.
    unasked: bool = False  # Leave the call out rather than ask the owner about it.
    remark: str = ""  # For the run's summary.
    row: int = 0  # The row that the call is about, such as the one that a fetch has its address from.
    rows: list[int] | None = None  # A read takes only these.
    version: int = 0  # An update needs the row at this version, and no read of it.
    check_column: int = 0  # An update that changes only the column with this id is no news.
    page: str = ""  # The address that a write's values came from, if not the one just fetched.
    skim: Skim | None = None  # A fetch gives the routine the page, and keeps only this account of it.
    validators: Validators = Validators()
    select: str = ""  # A fetch reads only this part of the page.
    layout: str = ""  # A fetch looks for a listing's entries where they were before.
    typed: Decimal | None = None  # A fetch looks for where the page shows this price.

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls.read(step.options)
