"""Tables and their rows."""

from functools import partial
from typing import Annotated, Any

from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field, SkipValidation

from tholos_site.api import responses
from tholos_site.api.common import MAX_PAGE, Input, Page, Paging, Version, found, page
from tholos_site.api.entry import Request, writer
from workspace import rows, tables
from workspace.models import Row, Table, Value
from workspace.row_matching import matching_rows

router = Router(tags=["Tables"])

# The workspace checks each value, and its message is clearer than a union's.
Values = dict[str, Annotated[Value | None, SkipValidation]]


class NewTable(Input):
    name: str
    columns: list[str] = Field(max_length=tables.MAX_COLUMNS)


class RowPage(Page[responses.Row]):
    hints: list[str] = Field(description="What the query skipped, such as amounts in another currency.")


class RowFilter(Paging):
    query: str = Field("", description="As on a table's page: `status=new, price<10`.")


class NewRows(Input):
    rows: list[Values] = Field(min_length=1, max_length=MAX_PAGE)


class AddedRows(BaseModel):
    items: list[responses.Row]


class RowChange(Input):
    version: Version
    values: Values = Field(description='A column that is left out or null is kept; "" empties it.')


def _table(name: str) -> Table:
    return found(tables.find_table(name), f"table called {name}")


def _row(table: Table, pk: int) -> Row:
    return found(Row.live.filter(table=table, pk=pk).first(), f"row {pk} in {table}")


@router.get("/tables", response=Page[responses.Table])
def list_tables(request: Request, paging: Query[Paging]) -> Any:
    listed = Table.live.select_related("updated_by").prefetch_related("all_columns")
    return page(request, paging, listed, responses.Table.of)


@router.post("/tables", response={201: responses.Table})
def create_table(request: Request, new: NewTable) -> responses.Table:
    if holder := tables.find_table(new.name):
        raise HttpError(409, f"A table called {holder} already exists.")
    return responses.Table.of(tables.create_table(name=new.name, columns=new.columns, by=writer(request)))


# A name may hold a slash, so the longer routes come first.
@router.get("/tables/{path:name}/rows/{int:id}", response=responses.Row)
def read_row(request: Request, name: str, id: int) -> responses.Row:
    table = _table(name)
    return responses.Row.of(_row(table, id), table.columns)


@router.patch("/tables/{path:name}/rows/{int:id}", response=responses.Row)
def change_row(request: Request, name: str, id: int, change: RowChange) -> responses.Row:
    table = _table(name)
    row = rows.update_row(
        row=_row(table, id), values=change.values, version=change.version, by=writer(request)
    )
    return responses.Row.of(row, table.columns)


@router.delete("/tables/{path:name}/rows/{int:id}", response={204: None})
def delete_row(request: Request, name: str, id: int, version: Query[Version]) -> None:
    rows.delete_rows(versions={_row(_table(name), id).pk: version}, by=writer(request, has_text=False))


@router.get("/tables/{path:name}/rows", response=RowPage)
def list_rows(request: Request, name: str, wanted: Query[RowFilter]) -> Any:
    table = _table(name)
    matches = matching_rows(table, wanted.query)
    # Ignoring the condition, as is done for a model, could make a script act on every row.
    if matches.ignored_columns:
        raise tables.UnknownColumns(matches.ignored_columns)
    show = partial(responses.Row.of, columns=table.columns)
    found = page(request, wanted, matches.rows.select_related("updated_by"), show)
    return dict(found) | {"hints": matches.hints()}


@router.post("/tables/{path:name}/rows", response={201: AddedRows})
def add_rows(request: Request, name: str, new: NewRows) -> AddedRows:
    """Adds all of the rows or none."""
    table = _table(name)
    made = rows.add_rows(table=table, rows=new.rows, by=writer(request))
    added = Row.objects.filter(pk__in=[row.pk for row in made]).order_by("pk")
    columns = table.columns
    loaded = added.select_related("updated_by").prefetch_related("cells")
    return AddedRows(items=[responses.Row.of(row, columns) for row in loaded])


@router.get("/tables/{path:name}", response=responses.Table)
def read_table(request: Request, name: str) -> responses.Table:
    return responses.Table.of(_table(name))
