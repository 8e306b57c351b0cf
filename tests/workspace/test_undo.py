import os
from contextlib import suppress

import pytest
from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, transaction
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.factories import NoteFactory, TableFactory
from tests.workspace.writers import by_agent, contents
from workspace import board, memories, notes, rows, tables
from workspace.descriptions import describe_changeset
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.members import owner
from workspace.models import Cell, Changeset, Column, Memory, Note, Row, Table, Task
from workspace.search import search
from workspace.trust import trust_record
from workspace.undo import preview, undo

pytestmark = pytest.mark.django_db


@pytest.fixture
def prices():
    return TableFactory(name="prices", rows=[{"name": "Kettle", "price": "49"}])


def edit(by, **values):
    row = Row.live.earliest("pk")
    rows.update_row(row=row, values=values, version=row.version, by=by)
    return by.changeset


def test_puts_back_its_own_cells_and_lists_the_one_changed_since(prices):
    run = edit(by_agent(), name="Pot", price="39")
    edit(by_owner("Edit"), name="Teapot")
    outcome = undo(changeset=run)
    assert contents(prices) == [{"name": "Teapot", "price": "49"}]
    assert outcome.kept == ["The row “Teapot” in prices: changed since by you"]
    assert outcome.summary == "Reverted 1 item. Left 1 alone, changed or confirmed since."


def test_a_value_that_later_came_round_again_is_left_alone(prices):
    first, *_ = (edit(by_agent(), price=price) for price in ("39", "29", "39"))
    assert undo(changeset=first).reverted_count == 0
    assert contents(prices)[0]["price"] == "39"


def test_runs_can_be_undone_one_after_another_newest_first(prices):
    runs = [edit(by_agent(), price=price) for price in ("39", "29")]
    assert [undo(changeset=run).kept for run in reversed(runs)] == [[], []]
    assert contents(prices)[0]["price"] == "49"


def test_a_write_over_the_owners_goes_back_to_the_owners_once(prices):
    by = by_agent()
    edit(by, price="39"), edit(by_owner("Edit"), price="40"), edit(by, price="41")
    undo(changeset=by.changeset)
    assert undo(changeset=by.changeset).changeset is None
    assert contents(prices)[0]["price"] == "40"


def test_a_new_table_stays_for_a_row_that_someone_edited():
    by = by_agent()
    table = TableFactory(name="leads", rows=[{"name": "A"}, {"name": "B"}], by=by)
    edit(by_owner("Edit"), price="1")
    outcome = undo(changeset=by.changeset)
    assert contents(table) == [{"name": "A", "price": "1"}]
    assert outcome.kept[1] == "The table “leads”: it holds rows that stay"
    assert Table.live.get().row_count == 1


def test_an_old_value_comes_back_as_untrusted_as_it_was(prices):
    edit(by_agent(untrusted=True), price="1")
    undo(changeset=edit(by_owner("Edit"), price="2"))
    assert Cell.objects.get(untrusted=True).value == "1"


def test_a_name_that_was_taken_since_is_not_taken_back():
    by, note = by_owner("Delete"), NoteFactory(title="Brief")
    notes.delete_note(note=note, version=1, by=by)
    NoteFactory(title="brief")
    assert undo(changeset=by.changeset).kept == ["The note “Brief”: another note is now called Brief"]


def test_a_column_that_was_filled_since_stays(prices):
    by = by_owner("Add")
    tables.add_column(table=prices, name="shop", version=1, by=by)
    edit(by_agent(), shop="Corner")
    assert undo(changeset=by.changeset).kept_count == 1
    assert contents(prices)[0]["shop"] == "Corner"


def test_search_follows_an_undo():
    by, note = by_agent(), NoteFactory(body="apples")
    notes.replace_note(note=note, body="pears", version=1, by=by)
    undo(changeset=by.changeset)
    assert (len(search("apples")), search("pears")) == (1, [])


def test_a_preview_writes_nothing_and_takes_the_same_queries_for_any_size():
    counts = []
    for size in (2, 600):
        by = by_owner("Import")
        table = TableFactory(rows=[{"name": str(n)} for n in range(size)], by=by)
        with CaptureQueriesContext(connection) as queries:
            assert preview(by.changeset).reverted_count == size + 1
        statistics = sum("reltuples" in q["sql"] or "ANALYZE" in q["sql"] for q in queries)
        assert statistics <= (2 if connection.vendor == "postgresql" and size > 2 else 0)
        counts.append(len(queries) - statistics)
        assert len(contents(table)) == size
    assert counts[0] == counts[1]


def test_changes_are_told_in_words_and_stay_text(prices):
    by = by_agent()
    edit(by, price="<b>39</b>")
    board.create_task(assignee=owner(), title="Buy it", details="", by=by)
    changes = describe_changeset(by.changeset)
    assert list(map(str, changes.shown)) == [
        "Changed the row “Kettle” in prices (price: 49 → <b>39</b>)",
        "Added the task “Buy it” (for: you)",
    ]
    page = render_to_string("workspace/changes.html", {"changes": changes})
    assert "<del>49</del> <ins>&lt;b&gt;39&lt;/b&gt;</ins>" in page
    page = render_to_string("workspace/undo_preview.html", {"preview": preview(by.changeset)})
    assert "<del>&lt;b&gt;39&lt;/b&gt;</del> <ins>49</ins>" in page


def state():
    cells = Cell.objects.filter(row__deleted=False, column__deleted=False, row__table__deleted=False)
    return [
        list(records.order_by(*fields).values_list(*fields))
        for records, fields in [
            (Table.live, ("pk", "name", "row_count", "untrusted")),
            (Column.live.filter(table__deleted=False), ("pk", "name")),
            (Row.live.filter(table__deleted=False), ("pk",)),
            (cells.exclude(head=""), ("row_id", "column_id", "folded", "untrusted")),
            (Note.live, ("pk", "title", "body", "untrusted", "title_untrusted")),
            (Task.live, ("pk", "title", "status", "untrusted")),
            (Memory.live, ("pk", "text", "untrusted")),
        ]
    ]


def first(model):
    return model.live.earliest("pk")


def at(name, record):
    return {name: record, "version": record.version}


def live_row():
    return Row.live.filter(table__deleted=False).earliest("pk")


WRITES = [
    lambda text, by: tables.create_table(name=text, columns=["name"], by=by),
    lambda text, by: tables.rename_table(**at("table", first(Table)), name=text, by=by),
    lambda text, by: tables.add_column(**at("table", first(Table)), name=text, by=by),
    lambda text, by: tables.drop_column(column=first(Table).columns[-1], version=first(Table).version, by=by),
    lambda text, by: tables.delete_table(**at("table", first(Table)), by=by),
    lambda text, by: rows.add_rows(table=first(Table), rows=[{"name": text}], by=by),
    lambda text, by: rows.update_row(**at("row", live_row()), values={"name": text}, by=by),
    lambda text, by: rows.delete_rows(versions={live_row().pk: live_row().version}, by=by),
    lambda text, by: trust_record(**at("subject", live_row()), by=by),
    lambda text, by: notes.create_note(title=text, body=text, by=by),
    lambda text, by: notes.append_note(note=first(Note), text=text, by=by),
    lambda text, by: notes.replace_note(**at("note", first(Note)), body=text, by=by),
    lambda text, by: notes.rename_note(**at("note", first(Note)), title=text, by=by),
    lambda text, by: notes.delete_note(**at("note", first(Note)), by=by),
    lambda text, by: trust_record(**at("subject", first(Note)), by=by),
    lambda text, by: board.create_task(assignee=owner(), title=text, details="", by=by),
    lambda text, by: board.update_task(**at("task", first(Task)), title=text, status="done", by=by),
    lambda text, by: memories.add_memory(member=owner(), text=text, by=by),
    lambda text, by: memories.update_memory(**at("memory", first(Memory)), text=text, by=by),
    lambda text, by: memories.delete_memory(**at("memory", first(Memory)), by=by),
]
CHANGESETS = st.tuples(st.booleans(), st.lists(st.sampled_from(WRITES), min_size=1, max_size=5))


@settings(
    max_examples=int(os.environ.get("UNDO_EXAMPLES", 10)),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(st.lists(CHANGESETS, min_size=1, max_size=3))
def test_undoing_newest_first_retraces_every_state_and_twice_does_nothing(changesets):
    with transaction.atomic():
        by = by_agent(untrusted=True)
        TableFactory(rows=[{"name": "x"}], by=by), NoteFactory(by=by)
        trail = []
        for number, (untrusted, writes) in enumerate(changesets):
            by = by_agent(untrusted=untrusted)
            trail.append((by.changeset, state()))
            for step, write in enumerate(writes):
                with suppress(Refused, ObjectDoesNotExist):
                    write(f"text {number} {step}", by)
        for changeset, before in reversed(trail):
            after, outcome = state(), undo(changeset=changeset)
            assert (outcome.kept, state()) == ([], before)
            if outcome.changeset:
                undo(changeset=outcome.changeset)
                assert state() == after
                undo(changeset=changeset)
                assert state() == before
            count = Changeset.objects.count()
            assert (undo(changeset=changeset).reverted_count, Changeset.objects.count()) == (0, count)
        transaction.set_rollback(True)


def test_an_undo_can_be_undone_and_done_again():
    by = by_owner("Import")
    TableFactory(rows=[{"name": "A"}], by=by)
    imported = state()
    undo(changeset=undo(changeset=by.changeset).changeset)
    assert state() == imported
    undo(changeset=by.changeset)
    assert not Table.live.exists()
