"""Exporting a table, a row at a time."""

import codecs
from array import array
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO

from workspace.models import Table, Value
from workspace.row_matching import matching_rows
from workspace.row_pages import in_order, sort_of
from workspace.transfer import csv_files, exported_text, json_files

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}


def _rows(table: Table, query: str, order: str) -> Iterator[list[Value]]:
    """Yields the matching rows from one statement, so that they show one moment however long it takes."""
    names, untrusted = {column.pk: column.name for column in table.columns}, array("q")
    rows = in_order(matching_rows(table, query).rows.prefetch_related(None), *sort_of(table, order))
    stored = rows.values_list("pk", "cells__column", "cells__value", exported_text.WRITTEN_AS)
    for _, cells in groupby(stored.iterator(), itemgetter(0)):
        values = {}
        for _, column, value, written_as in cells:
            values[column] = value
            if column in names and exported_text.must_stay_untrusted(value, written_as):
                untrusted.append(exported_text.digest_of(names[column], value))
        yield [values.get(column, "") for column in names]
    exported_text.remember(untrusted)


def export_table(
    table: Table, file: IO[bytes], form: str, *, query: str = "", order: str = "", bom: bool = True
) -> None:
    """Writes a table as CSV, XLSX or JSON. Excel reads CSV as UTF-8 only after a byte order mark, `bom`."""
    names, rows = [column.name for column in table.columns], _rows(table, query, order)
    if form == "xlsx":
        from workspace.transfer import xlsx_files  # openpyxl takes a quarter of a second to import.

        xlsx_files.write(file, table.name, names, rows)
    elif form == "csv":
        csv_files.write(codecs.getwriter("utf-8-sig" if bom else "utf-8")(file), names, rows)
    else:
        json_files.write(file, names, rows)
