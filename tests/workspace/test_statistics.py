"""What PostgreSQL's statistics get wrong doesn't lead it to a slow plan."""

import pytest

from tests.factories import TableFactory
from workspace import bulk
from workspace.history import by_owner
from workspace.models import Row
from workspace.row_matching import matching_rows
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


@pytest.mark.parametrize("query", ["due<1.1.2020", "rent<0 or due<1.1.2020", "due=13.01.2019"])
def test_a_rare_date_beside_many_lower_amounts_is_found_without_walking_the_rows(query):
    table = TableFactory(columns=["rent", "due"])
    rows = [{"rent": n, "due": f"13.01.{2026 if n else 2019}"} for n in range(5_000)]
    add_rows(table=table, rows=rows, by=by_owner("Many"))
    bulk.execute("ANALYZE")
    found = matching_rows(table, query).rows
    assert found.count() == 1
    assert "workspace_row_pkey" in (plan := found.explain()) and "Seq Scan on workspace_row" not in plan
