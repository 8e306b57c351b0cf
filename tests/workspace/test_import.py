import html
import io
import json
import re
import sqlite3
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.urls import reverse

from tests.factories import TableFactory
from tests.workspace.writers import contents
from workspace import clock, rows, tables
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Cell, Change, Changeset, Row, Table
from workspace.search import search
from workspace.transfer import importing, limits
from workspace.transfer.reading import Options
from workspace.undo import undo

pytestmark = pytest.mark.django_db

CLEAN = [
    {"name": "Café crème", "price": "1234.50", "zip": "01067", "due": "2026-01-31"},
    {"name": "Größe £2", "price": "0.125", "zip": "80331", "due": "2026-02-01"},
]
COMMAS = "name,price,zip,due\nCafé crème,1234.50,01067,2026-01-31\nGröße £2,0.125,80331,2026-02-01\n"
GERMAN = "name;price;zip;due\r\nCafé crème;1.234,50;01067;31.01.2026\r\nGröße £2;0,125;80331;01.02.2026\r\n"


@pytest.fixture
def bring(tmp_path):
    def bring(data, name="things", progress=lambda done, total: None, **options):
        path = tmp_path / "things.csv"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return importing.import_file(name=name, path=path, options=Options(**options), progress=progress)

    return bring


def workbook(*lines, formats=None, second=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    for place, number_format in (formats or {}).items():
        book.active[place].number_format = number_format
    for line in second or ():
        (book["More"] if "More" in book else book.create_sheet("More")).append(line)
    book.save(file)
    return file.getvalue()


SAVED = {
    "plain": COMMAS,
    "bom": COMMAS.encode("utf-8-sig"),
    "windows": COMMAS.encode("cp1252"),
    "unicode text": COMMAS.replace(",", "\t").encode("utf-16"),
    "old mac lines": COMMAS.replace("\n", "\r"),
    "semicolons": GERMAN.encode("cp1252"),
    "declared separator": "sep=;\n" + GERMAN,
    "title": "Prices, March\n\n" + GERMAN,
    "padded title": "Prices,,,\nExported:,2026-03-01,,\n,,,\n" + COMMAS,
    "header in two lines": "Details,,Delivery,\n" + COMMAS,
    "workbook of texts behind a cover": workbook(
        ["Report"], second=[line.split(";") for line in GERMAN.splitlines()]
    ),
    "json": json.dumps(CLEAN).replace('"1234.50"', "1234.50").encode("utf-8-sig"),
    "totals": COMMAS + "Total,1234.63,,\n",
    "totals with no label": GERMAN + ";1.234,625;;\r\n",
    "totals between rules, and a remark": GERMAN + "---;---\nSumme (2 Posten);1.234,63\n===\nStand 1.2.\n",
    "closing rule": COMMAS + "```",
    "blank rows": COMMAS.replace("\n", "\n\n,,,\n"),
    "spaces": COMMAS.replace(",", " , "),
    "closing separators": COMMAS.replace("\n", ",\n"),
    "american": 'name,price,zip,due\nCafé crème,"1,234.50",01067,1/31/2026\nGröße £2,0.125,80331,2/1/2026',
    "month names": COMMAS.replace("2026-01-31", '"Jan 31, 2026"').replace("2026-02-01", "1 February 2026"),
    "workbook": workbook(
        ["Prices"],
        [],
        ["name", "price", "zip", "due"],
        ["Café crème", 1234.5, 1067, datetime.fromisoformat("2026-01-31")],
        [],
        ["Größe £2", 0.125, "80331", datetime.fromisoformat("2026-02-01")],
        formats={"B4": "#,##0.00", "B6": "#,##0.00", "C4": "00000"},
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_rows(bring, way):
    assert contents(bring(SAVED[way]).table) == CLEAN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Müller", "cp1252"),
        ("£5", "cp1252"),
        ("12 €", "cp1252"),
        ("São João", "cp1252"),
        ("Añejo ¿sí?", "cp1252"),
        ("Smørrebrød på Ærø", "cp1252"),
        ("It’s “good” – naïve", "cp1252"),
        ("🙂 ±§¶", "utf-8"),
        ("Чайник", "utf-16"),
    ],
)
def test_windows_encodings_are_read_however_late_they_show(bring, text, encoding):
    data = "name;n\n" + "plain;1\n" * 40 + f"{text};2\n"
    assert contents(bring(data.encode(encoding)).table)[-1]["name"] == text


@pytest.mark.parametrize(
    "cells",
    [
        ["192.168.100.200", "10.100.100.100"],
        ["555 123 456"],
        ["1,5", "red, 2"],
        ["1.2.3"],
        ["01/02/03"],
        ["1.234"],
    ],
)
def test_what_only_looks_like_a_number_or_a_date_stays(bring, cells):
    done = bring("id,value\n" + "".join(f'1,"{cell}"\n' for cell in cells))
    assert [row["value"] for row in contents(done.table)] == cells


def test_a_code_page_is_never_assumed_silently(bring):
    data = "name\nЧайник".encode("cp1251")
    assert "“×àéíèê”. If those letters are wrong" in bring(data).summary.doubts[0]
    assert contents(bring(data, encoding="cp1251").table)[1]["name"] == "Чайник"


def test_a_line_of_units_is_pointed_out_and_losses_are_negative(bring):
    done = bring("name,price\n,EUR\nA,(4.50)\nB,3-\nNet total,-7.50", totals="keep")
    assert [row["price"] for row in contents(done.table)] == ["EUR", "-4.50", "-3", "-7.50"]
    assert done.summary.doubts[0].startswith("Line 2 may hold units")


@pytest.mark.parametrize(
    ("end", "is_row"),
    [
        ("Total,,70", False),
        ("TOTAL:,,99", False),
        ("Grand total,2 firms,70", False),
        ("Итого,,=SUM(C2:C3)", False),
        (",,70", False),
        ("---,---", False),
        ("Total,Paris,55", True),
        ("Total Recall,,55", True),
        ("Eni,Rome,70", True),
        (",,71", True),
        ("-,-", True),
    ],
)
def test_totals_are_left_out_and_said_so_but_a_row_that_only_resembles_them_stays(bring, end, is_row):
    done = bring(f"name,town,price\nBP,London,40\nShell,London,30\n{end}")
    assert (done.table.row_count, len(done.summary.notes)) == (2 + is_row, not is_row)


def test_totals_are_checked_against_every_row_above(bring):
    assert bring(MANY + ",435").table.row_count == 30
    assert bring(MANY + "Total,435", name="kept", totals="keep").table.row_count == 31


@pytest.mark.parametrize(
    "title", ["", "Sales\n", "Sales,,\n\n", "Sales\nYear,2025\n", "Exported:,2026-03-01\n\n"]
)
@pytest.mark.parametrize(
    "header",
    [
        "region,2025",
        ",2024,2025",
        "region,2026-01-31,2026-02-28",
        ",31.01.2026,28.02.2026",
        "region,01/2026,02/2026",
    ],
)
def test_years_and_dates_can_head_columns(bring, title, header):
    figures = ",5" * header.count(",")
    done = bring(f"{title}{header}\nNorth{figures}\nSouth{figures}\n")
    assert done.summary.columns == [name or "column 1" for name in header.split(",")]
    assert done.table.row_count == 2


@pytest.mark.parametrize("rows", ["A,2024\nB,2025\nC,2023", "A,2026-01-31\nB,2026-02-01", "A,2024"])
def test_a_row_with_a_year_is_not_taken_for_the_header(bring, rows):
    assert bring(f"name,\n{rows}").summary.columns == ["name", "column 2"]


def test_columns_with_one_name_are_numbered(bring):
    done = bring("name,NAME,name 2,name\na,b,c,d")
    assert contents(done.table) == [{"name": "a", "NAME 3": "b", "name 2": "c", "name 4": "d"}]
    assert "column 2 is called “NAME 3”" in done.summary.notes[0]


def test_a_workbooks_own_numbers_are_never_respelled(bring):
    done = bring(workbook(["a", "b"], [1.234, "x"], ["2,5", "y"]))
    assert [row["a"] for row in contents(done.table)] == ["1.234", "2.5"]


def test_one_column_may_hold_commas(bring):
    assert contents(bring("price\n12,50\n7\n").table) == [{"price": "12.50"}, {"price": "7"}]


def test_an_ambiguous_number_is_refused_until_the_owner_chooses(bring):
    with pytest.raises(Refused, match=r"Line 3, price: 1\.234 is ambiguous, and could be 1\.234 or 1234"):
        bring("name;price\nA;5\nB;1.234")
    assert contents(bring("name;price\nB;1.234", decimal="comma").table)[0]["price"] == "1234"


def test_an_ambiguous_date_stays_as_written_with_a_warning(bring):
    done = bring("name,due\nA,01/02/2026")
    assert contents(done.table)[0]["due"] == "01/02/2026"
    assert "could be 2026-02-01 or 2026-01-02" in done.summary.doubts[0]
    assert contents(bring("name,due\nA,01/02/2026", name="us", dates="mdy").table)[0]["due"] == "2026-01-02"


def test_it_appends_by_name_in_any_case_and_order(bring):
    TableFactory(name="Things", columns=["unit_price", "name", "note"], rows=[{"name": "A"}])
    done = bring("Stock list,kitchen\nNAME,Unit Price\nB,2")
    assert contents(done.table)[1] == {"unit_price": "2", "name": "B", "note": ""}
    assert (done.table.row_count, done.summary.missing) == (2, ["note"])


def test_other_sheets_are_named_and_a_formula_without_a_result_stays_text(bring):
    data = workbook(["a", "b"], ["=1+1", 0.256], formats={"B2": "0%"}, second=[["a"], ["x"]])
    done = bring(data)
    assert contents(done.table) == [{"a": "=1+1", "b": "25.6%"}]
    assert "More" in done.summary.doubts[0]
    assert contents(bring(data, sheet="more").table)[1]["a"] == "x"


def packed(name, content):
    file = io.BytesIO(workbook(["a"], ["b"]))
    made = io.BytesIO()
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.namelist():
            new.writestr(part, content if part == name else old.read(part))
    return made.getvalue()


SHEET = "xl/worksheets/sheet1.xml"
ENTITIES = '<!DOCTYPE w [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><worksheet>&b;</worksheet>'
FAULTS = {
    "is empty": "\n,,\n",
    "Line 3 has more cells": "name,price\nA,1\nB,1,5\n",
    "Line 3 has a quotation mark": 'name,price\nA,1\n"B,2\nC,3\n',
    "Line 2 of this JSON is damaged": '[{"name": "a"},\n{"name"]',
    "a list with an object for each row": '{"name": "a"}',
    "no column called colour": "name,colour\na,b",
    "Line 3: a cell holds at most": "name,price\nA,1\n" + "x" * 40_000 + ",2",
    "between 1 and 200 columns": ",".join(f"c{n}" for n in range(201)),
    "not a CSV, XLSX or JSON": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\xff",
    "old Excel": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "damaged": workbook(["name"])[:300],
    "or it is damaged": packed(SHEET, ENTITIES),
    "too large once unpacked": packed(SHEET, " " * 3_000_000),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_file_is_refused_by_name_and_writes_nothing(bring, message):
    TableFactory(name="things")
    with pytest.raises(Refused, match=message):
        bring(FAULTS[message])
    assert (Row.objects.count(), Changeset.objects.count()) == (0, 1)


def test_an_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE + 1)
    with pytest.raises(CommandError, match="at most 50 MB"):
        call_command("import_table", "big", str(tmp_path / "big.csv"))


MANY = "name,price\n" + "".join(f"kettle {n},{n}\n" for n in range(30))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 4_000)


@pytest.mark.sqlite
@pytest.mark.django_db(transaction=True)
def test_others_can_write_during_an_import_and_see_none_of_it_until_the_end(bring, small_batches):
    table, seen = TableFactory(name="things"), []

    def meanwhile(done, total):
        other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
        other.execute("BEGIN IMMEDIATE")
        other.close()
        seen.append((done, len(contents(table)), search("kettle")))

    assert bring(MANY, progress=meanwhile).table.row_count == 30
    assert seen == [(10, 0, []), (20, 0, []), (30, 0, [])]


def leftovers():
    return [model.objects.count() for model in (Table, Row, Cell, Change, Changeset)]


def test_a_failure_halfway_leaves_nothing(bring, small_batches):
    with pytest.raises(ZeroDivisionError):
        bring(MANY, progress=lambda done, total: 1 / (20 - done))
    assert leftovers() == [0] * 5


def test_what_a_killed_import_left_is_unseen_and_later_cleared(bring, small_batches, time_machine):
    def kill(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bring(MANY, progress=kill)
    assert not Table.live.exists() and not Row.live.exists() and Row.objects.exists()
    time_machine.move_to(clock.now() + importing.ABANDONED_AFTER + timedelta(minutes=1))
    bring("name\nA")
    assert leftovers() == [1, 1, 1, 2, 1]


def test_a_table_that_changes_under_an_import_gets_none_of_it(bring):
    table = TableFactory(name="things")
    with pytest.raises(Refused, match="changed during the import"):
        bring(
            MANY,
            progress=lambda *_: tables.drop_column(column=table.columns[1], version=1, by=by_owner("Drop")),
        )
    assert not Row.objects.exists()


def test_undoing_an_import_keeps_only_the_row_edited_since(bring):
    done = bring(MANY)
    rows.update_row(row=Row.live.earliest("pk"), values={"price": "9"}, version=1, by=by_owner("Edit"))
    assert undo(changeset=done.changeset).reverted_count == 29
    assert contents(done.table) == [{"name": "kettle 0", "price": "9"}]
    assert (Table.live.get().row_count, len(search("kettle"))) == (1, 1)


AWKWARD = [
    "=1+1",
    "+49 30",
    "-5",
    "-x",
    "@a",
    "'=q",
    "'plain",
    "\t=t",
    "007",
    "49.90",
    "1e5",
    "1,5",
    'a "b", c',
]
AWKWARD += ["two\nlines", "\x07_x0041_", "12345678901234567890", "#N/A", "日本語 🙂", "-0"]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_an_export_comes_back_unchanged_and_holds_no_formula(tmp_path, ending):
    given = [{"=name": text, "n": ""} for text in AWKWARD]
    TableFactory(name="odd", columns=["=name", "n"], rows=given)
    path = tmp_path / f"odd.{ending}"
    call_command("export_table", "odd", "--out", str(path))
    if ending == "xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s", "n"}
    elif ending == "csv":
        assert [line for line in path.read_text("utf-8-sig").splitlines() if line[0] in "=+-@\t"] == [
            "-5,",
            "-0,",
        ]
    call_command("import_table", "again", str(path), stdout=io.StringIO())
    call_command("export_table", "AGAIN", "--format", "json", stdout=(out := io.StringIO()))
    assert json.loads(out.getvalue()) == given


def test_the_commands_name_what_is_missing(tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_table", "x", str(tmp_path / "none.csv"))
    with pytest.raises(CommandError, match="no table called x"):
        call_command("export_table", "x")


@pytest.mark.parametrize("sort", ["", "-added", "2", "-2"])
def test_an_export_has_the_rows_in_the_order_on_screen(admin_client, sort):
    prices = ["10", "", "b", "9", "A", "9.0", "b", None, "1.200 €"]
    table = TableFactory(rows=[{"name": f"n{at}", "price": price} for at, price in enumerate(prices)])
    page = admin_client.get(reverse("table", args=[table.pk]), {"sort": sort, "q": "name!=n0"})
    link = html.unescape(re.search(r'href="([^"]*/export/json/[^"]*)"', page.text)[1])
    exported = json.loads(admin_client.get(link).getvalue())
    assert exported == [row.values(table.columns) for row in page.context["page"].rows]
    assert len(exported) == 8
