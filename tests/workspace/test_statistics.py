"""PostgreSQL learns of a large changeset before it plans the queries on it."""

import pytest

from tests.factories import TableFactory
from workspace import bulk
from workspace.history import by_owner
from workspace.models import Row
from workspace.rows import add_rows
from workspace.transfer.importing import import_file
from workspace.transfer.reading import Options
from workspace.undo import undo

pytestmark = [pytest.mark.postgres, pytest.mark.django_db]


@pytest.fixture
def table():
    table = TableFactory(name="goods", columns=["name"])
    bulk.execute("ANALYZE")
    assert planned_changes() < 10
    return table


def planned_changes():
    return bulk.select("SELECT reltuples FROM pg_class WHERE relname = 'workspace_change'")[0][0]


def test_an_import_into_an_empty_database_is_planned_for(table, tmp_path):
    (path := tmp_path / "in.csv").write_text("name\n" + "".join(f"n{n}\n" for n in range(100)))
    import_file(name="goods", path=path, options=Options())
    assert planned_changes() >= 100


def test_so_is_an_undo_and_its_undo(table):
    by = by_owner("Many")
    add_rows(table=table, rows=[{"name": f"n{n}"} for n in range(100)], by=by)
    undone = undo(changeset=by.changeset)
    assert (planned_changes() >= 100, Row.live.count()) == (True, 0)
    undo(changeset=undone.changeset)
    assert (planned_changes() >= 200, Row.live.count()) == (True, 100)
