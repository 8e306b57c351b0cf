"""The count, sum, mean, least and greatest of some rows, for each column that holds amounts or dates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Coalesce

from workspace.models import Cell, Column, Row
from workspace.query_meaning import Columns
from workspace.text import as_text
from workspace.values.meaning import in_words
from workspace.values.reading import PLAIN, TEXT, comparable, is_amount

MAX_GROUPS = 50


@dataclass(frozen=True)
class Total:
    """Those of one column's cells that are in one unit."""

    column: Column
    unit: str
    count: int
    sum: float
    least: float
    greatest: float

    @property
    def figures(self) -> dict[str, str]:
        """Returns them in words. Dates have no sum and no mean."""
        amounts = {"sum": self.sum, "mean": self.sum / self.count} if is_amount(self.unit) else {}
        figures = amounts | {"least": self.least, "greatest": self.greatest}
        return {name: in_words(number, self.unit) for name, number in figures.items()}


@dataclass(frozen=True)
class Summed:
    name: str  # What the group's rows have in common.
    count: int
    totals: list[Total]


def totals_of(rows: QuerySet[Row], known: Columns) -> list[Total]:
    return _totals(_amounts(rows, known).annotate(group=Value("")), known).get("", [])


def grouped(rows: QuerySet[Row], known: Columns, by: Column) -> list[Summed]:
    """Returns the largest groups of rows with one value in a column, and one more if there are too many."""

    def group(row: str) -> Coalesce:
        return Coalesce(Subquery(Cell.objects.filter(row=OuterRef(row), column=by).values("head")), Value(""))

    counts = rows.prefetch_related(None).annotate(group=group("pk")).values_list("group")
    largest = list(counts.annotate(n=Count("pk"), first=Min("pk")).order_by("-n", "group")[: MAX_GROUPS + 1])
    cells = _amounts(rows, known).exclude(column=by).annotate(group=group("row"))
    totals = _totals(cells.filter(group__in=[head for head, _, _ in largest]), known)
    names = dict(
        Cell.objects.filter(column=by, row__in=[pk for *_, pk in largest]).values_list("row", "value")
    )
    return [Summed(as_text(names.get(pk, "")), count, totals.get(head, [])) for head, count, pk in largest]


def _amounts(rows: QuerySet[Row], known: Columns) -> QuerySet[Cell]:
    """Returns the rows' cells with a number, in the columns that mostly hold such."""
    columns = [c for c in known.all if (units := known.units(c)) and units[TEXT] * 2 <= units.total()]
    return Cell.objects.filter(column__in=columns, number__isnull=False, row__in=rows.order_by().values("pk"))


def _totals(cells: QuerySet[Cell], known: Columns) -> dict[str, list[Total]]:
    figures = Count("pk"), Sum("number"), Min("number"), Max("number")
    by_id = {column.pk: column for column in known.all}
    found: dict[str, list[Total]] = {}
    for group, column, *rest in (
        cells.values_list("group", "column", "unit").annotate(*figures).order_by("column", "unit")  # type: ignore[misc]
    ):
        found.setdefault(group, []).append(Total(by_id[column], *rest))
    return {group: _merged(totals) for group, totals in found.items()}


def _merged(totals: Iterable[Total]) -> list[Total]:
    """Adds bare numbers, and `$`, to the one other unit in their column that they can be in."""
    kept = list(totals)
    for vague in sorted((one for one in kept if not one.unit.isupper()), key=lambda one: one.unit == PLAIN):
        same = [one for one in kept if one.column == vague.column and one is not vague and one.unit != PLAIN]
        if vague in kept and len(fitting := [one for one in same if comparable(one.unit, vague.unit)]) == 1:
            into = fitting[0]
            kept[kept.index(into)] = replace(
                into,
                count=into.count + vague.count,
                sum=into.sum + vague.sum,
                least=min(into.least, vague.least),
                greatest=max(into.greatest, vague.greatest),
            )
            kept.remove(vague)
    return kept
