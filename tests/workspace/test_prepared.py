from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db import connection
from django.db.models import F
from django.forms import model_to_dict

from tests.factories import NoteFactory, TableFactory, TaskFactory
from workspace import prepared
from workspace.history import by_owner
from workspace.models import Note, Table, Task
from workspace.tables import add_column, all_tables, drop_column, find_table

pytestmark = pytest.mark.django_db


def test_a_query_is_built_once_and_answers_for_each_argument():
    built = []

    @prepared.records
    def titled(title):
        built.append(title)
        return Note.live.filter(title=title)

    notes = [NoteFactory(title=title) for title in ("Plan", "100% '; --")]
    assert [titled(note.title) for note in notes] == [[note] for note in notes]
    assert titled("Other") == []
    assert len(built) == 1


def test_records_equal_those_of_the_orm_and_need_no_further_query(django_assert_num_queries):
    task = Task.objects.get(pk=TaskFactory().pk)
    find = prepared.records(lambda pk: Task.objects.filter(pk=pk).select_related("creator", "parent"))
    with django_assert_num_queries(1):
        (found,) = find(task.pk)
        related = found.creator.former_keys, found.creator.is_owner, found.parent
    assert related == ([], task.creator.is_owner, None)
    assert model_to_dict(found) == model_to_dict(task)


def test_a_time_in_any_zone_is_compared_as_a_moment():
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    Note.objects.filter(pk=NoteFactory().pk).update(updated_at=noon)
    since = prepared.rows(
        lambda moment: Note.objects.filter(updated_at__gte=moment).values_list("updated_at")
    )
    in_tokyo = noon.astimezone(timezone(timedelta(hours=9)))
    assert since(in_tokyo) == [[noon]]
    assert since(in_tokyo + timedelta(microseconds=1)) == []


def test_an_update_sets_the_fields_of_each_call_and_counts_its_records():
    table = TableFactory()
    change = prepared.update(
        lambda pk, **fields: (Table.objects.filter(pk=pk), {"version": F("version") + 1, **fields})
    )
    assert change(table.pk, name="New") == change(table.pk, row_count=7, untrusted=True) == 1
    assert change(0, name="None") == 0
    assert Table.objects.values_list("name", "row_count", "untrusted", "version").get() == ("New", 7, True, 3)


@pytest.mark.django_db(transaction=True)
def test_threads_share_a_query_but_not_a_connection():
    note, notes = NoteFactory(), prepared.records(lambda: Note.objects.all())

    def in_a_thread():
        try:
            return notes()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_thread).result() == notes() == [note]


def test_a_table_that_came_with_its_columns_shows_later_changes_to_them():
    table = find_table(TableFactory(columns=["a", "b"], rows=[]).name)
    add_column(table=table, name="c", version=1, by=by_owner("Add"))
    assert [column.name for column in table.columns] == ["a", "b", "c"]
    drop_column(column=table.columns[0], version=2, by=by_owner("Drop"))
    assert [column.name for column in all_tables()[0].columns] == ["b", "c"]
