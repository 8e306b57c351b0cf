import pytest
from django.urls import reverse

from tests.factories import NoteFactory, TableFactory
from tests.workspace.writers import contents
from workspace.history import by_owner
from workspace.models import Changeset, Note, Table
from workspace.notes import delete_note
from workspace.rows import add_rows, delete_rows
from workspace.search import search
from workspace.tables import add_column, create_table, delete_table, drop_column
from workspace.undo import undo

pytestmark = pytest.mark.django_db
ROWS = [{"name": "Kettle", "price": "5"}]


def restore(client, route, thing, version):
    assert reverse(route, args=[thing.pk]) in client.get(reverse("deleted")).text
    assert client.post(reverse(route, args=[thing.pk]), {"version": version}).status_code == 302
    assert "No deleted tables" in client.get(reverse("deleted")).text


def test_a_table_comes_back_beside_the_one_that_took_its_name_and_that_can_be_undone(admin_client):
    table = TableFactory(name="prices", rows=ROWS)
    delete_table(table=table, version=1, by=by_owner("Delete"))
    TableFactory(name="Prices")
    restore(admin_client, "table_restore", table, 2)
    assert (contents(Table.live.get(name="prices 2")), len(search("kettle"))) == (ROWS, 1)
    undo(changeset=Changeset.objects.latest("pk"))
    assert Table.live.get().name == "Prices"


def test_a_table_that_an_undo_removed_comes_back_with_the_rows_that_it_had(admin_client):
    by = by_owner("Import")
    table = create_table(name="prices", columns=["name", "price"], by=by)
    gone, _ = add_rows(table=table, rows=[{"name": "Gone"}, *ROWS], by=by)
    delete_rows(versions={gone.pk: 1}, by=by_owner("Delete"))
    undo(changeset=by.changeset)
    restore(admin_client, "table_restore", table, 2)
    assert (contents(table), Table.live.get().row_count) == (ROWS, 1)


def test_a_column_comes_back_with_its_cells(admin_client):
    table = TableFactory(rows=ROWS)
    drop_column(column=(price := table.columns[1]), version=1, by=by_owner("Drop"))
    add_column(table=Table.live.get(), name="price", version=2, by=by_owner("Add"))
    restore(admin_client, "column_restore", price, 3)
    assert contents(table) == [{"name": "Kettle", "price 2": "5", "price": ""}]


def test_a_note_comes_back(admin_client):
    note = NoteFactory(title="Plan", body="Old")
    delete_note(note=note, version=1, by=by_owner("Delete"))
    NoteFactory(title="Plan", body="New")
    restore(admin_client, "note_restore", note, 2)
    assert dict(Note.live.values_list("title", "body")) == {"Plan": "New", "Plan 2": "Old"}
