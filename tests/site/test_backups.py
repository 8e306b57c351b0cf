import json
import random
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from agents.actions import decisions, pruning
from agents.models import Run, SeenItem
from agents.queries import inbox
from agents.runs import lifecycle
from agents.runs.leases import Lease
from tests.factories import AgentFactory, NoteFactory, RuleFactory, RunFactory, TableFactory
from tests.scripted import call, play
from tholos_site import serving
from tholos_site.data import archive, backups, data_folder, migration_state, upkeep
from tholos_site.data.restoring import restore
from tholos_site.sign_in import owner_user
from workspace import clock, database
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Change, Note, Row, Task
from workspace.rows import add_rows

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("own_folder"),
]

ADD = call("table_add", table="stock", rows=[{"name": "Jam"}])
DAILY = backups.Kind.DAILY


@pytest.fixture
def backup(tmp_path):
    NoteFactory(title="Before")
    file = backups.back_up(target=tmp_path / "backup.zip")
    NoteFactory(title="After")
    return file


def titles():
    return {note.title for note in Note.objects.all()}


def contents():
    with closing(sqlite3.connect(database.file())) as opened:
        tables = [name for (name,) in opened.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: opened.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


def alter(file, *, sql="", raw=None, **manifest):
    """Repack a backup with changes, and with checksums that fit them."""
    inner = file.with_name("inner.db")
    with zipfile.ZipFile(file) as packed:
        fields = json.loads(packed.read(archive.MANIFEST)) | manifest
        inner.write_bytes((raw or bytes)(packed.read(archive.DATABASE)))
    if sql:
        with closing(sqlite3.connect(inner)) as opened:
            opened.executescript(sql)
    with zipfile.ZipFile(file, "w") as packed:
        packed.writestr(archive.MANIFEST, json.dumps(fields))
        packed.write(inner, archive.DATABASE)


def test_everything_comes_back_and_a_pending_approval_still_works(tmp_path):
    stock = TableFactory(name="stock")
    RuleFactory(tool="table_add", decision="ask")
    SeenItem.objects.create(table=stock, digest="seen")
    run = play(RunFactory(), ADD)
    before, file = contents(), backups.back_up(target=tmp_path / "backup.zip")
    lifecycle.stop_run(run=run)
    SeenItem.objects.all().delete()

    restore(file=file)

    assert contents() == before
    assert file.stat().st_mode & 0o777 == 0o600
    decisions.approve(approval=inbox.pending().get())
    assert (play(run, ADD).status, Row.objects.count()) == ("done", 1)


def test_what_a_restore_replaces_can_be_restored(backup):
    kept = restore(file=backup).kept
    assert titles() == {"Before"}
    restore(file=kept)
    assert titles() == {"Before", "After"}


def test_a_run_that_was_under_way_is_free_at_once(tmp_path):
    run = RunFactory()
    Lease(run.pk).claim()
    restore(file=backups.back_up(target=tmp_path))
    assert play(run).status == "done"


def test_a_backup_beside_a_writer_is_of_one_moment(tmp_path):
    stock, stop = TableFactory(name="stock"), threading.Event()

    def write():
        while not stop.is_set():
            add_rows(table=stock, rows=[{"name": "Jam"}] * 3, by=by_owner("More"))
        connection.close()

    (writer := threading.Thread(target=write)).start()
    files = [backups.back_up(target=tmp_path / f"{number}.zip") for number in range(3)]
    stop.set()
    writer.join()
    restore(file=files[-1])
    stock.refresh_from_db()
    assert stock.row_count == Row.objects.count() == Change.objects.filter(kind="row").count() > 0


def test_damage_anywhere_in_the_file_is_refused_or_harmless(backup, tmp_path):
    whole, chance, unpacked = backup.read_bytes(), random.Random(6), tmp_path / "unpacked.db"
    archive.unpack(backup, unpacked)
    right, refused = unpacked.read_bytes(), 0
    places = [*range(0, 200, 3), *chance.sample(range(len(whole)), 30), *range(len(whole) - 140, len(whole))]
    for place in places:
        backup.write_bytes(
            whole[:place] + bytes([whole[place] ^ chance.randrange(1, 256)]) + whole[place + 1 :]
        )
        try:
            archive.unpack(backup, unpacked)
        except Refused:
            refused += 1
        else:
            assert unpacked.read_bytes() == right
    assert refused > len(places) / 2


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda file: file.unlink(), "There is no file"),
        (lambda file: file.write_bytes(b""), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-100]), "is damaged"),
        (lambda file: alter(file, raw=lambda db: db[:40_960] + b"\xff" * 40_960 + db[81_920:]), "is damaged"),
        (lambda file: alter(file, raw=lambda db: b""), "not a Tholos backup"),
        (lambda file: alter(file, format="one"), "is damaged"),
        (lambda file: alter(file, format=archive.FORMAT + 1, more="fields"), "newer format"),
        (
            lambda file: alter(
                file, sql="INSERT INTO django_migrations VALUES (9999, 'agents', '9999_x', 0)"
            ),
            "newer release",
        ),
        (lambda file: alter(file, sql="DELETE FROM django_migrations WHERE app = 'sessions'"), "up to date"),
    ],
)
def test_a_bad_backup_is_refused_and_nothing_is_touched(backup, spoil, words):
    before = contents()
    spoil(backup)
    with pytest.raises(Refused, match=words):
        restore(file=backup)
    assert contents() == before
    assert [file.name for file in backups.folder().iterdir() if file.name != ".lock"] == []


OLDER = "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'"


def test_an_older_backup_is_brought_up_to_date(backup):
    alter(backup, sql=OLDER)
    restore(file=backup)
    assert (titles(), migration_state.Schema().is_behind, contents()["django_session"]) == (
        {"Before"},
        False,
        [],
    )


def test_restore_refuses_beside_a_server(backup):
    claim = serving.claim_folder()
    with pytest.raises(Refused, match="Stop it"):
        restore(file=backup)
    claim.release()
    assert "After" in titles()


def test_a_damaged_database_is_never_backed_up_and_is_set_aside_by_a_restore(backup, tmp_path):
    broken = tmp_path / "broken.db"
    broken.write_bytes(b"rubbish" * 1000)
    with database.using(broken):
        with pytest.raises(Refused, match="The database is damaged"):
            backups.back_up(target=backup)
        kept = restore(file=backup).kept
        assert titles() == {"Before"}
    assert (kept / "broken.db").read_bytes() == b"rubbish" * 1000


def test_only_an_earlier_backup_is_overwritten(backup, tmp_path):
    (letter := tmp_path / "letter.txt").write_text("Dear")
    for target in (letter, database.file()):
        with pytest.raises(Refused, match="is not a Tholos backup"):
            backups.back_up(target=target)
    with pytest.raises(Refused, match="There is no folder"):
        backups.back_up(target=tmp_path / "missing" / "backup.zip")
    restore(file=backups.back_up(target=backup))
    assert (letter.read_text(), titles()) == ("Dear", {"Before", "After"})


def make_older():
    with closing(sqlite3.connect(database.file())) as opened:
        opened.executescript(OLDER)


@pytest.fixture
def older(tmp_path):
    """On a copy of the database, as an earlier release left it."""
    NoteFactory(title="Old")
    database.copy(database.file(), tmp_path / "older.db")
    with database.using(tmp_path / "older.db"):
        make_older()
        yield


@pytest.fixture
def no_room(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))


def test_a_migration_is_preceded_by_a_backup_of_the_old_schema(older, tmp_path):
    before = contents()
    data_folder.prepare()
    data_folder.prepare()
    [taken] = backups.automatic(backups.Kind.UPGRADE)
    assert not migration_state.Schema().is_behind
    archive.unpack(taken.path, tmp_path / "unpacked.db")
    with database.using(tmp_path / "unpacked.db"):
        assert contents() == before


def test_without_that_backup_nothing_is_migrated(older, no_room):
    with pytest.raises(Refused, match=r"must be backed up.*Free some space"):
        data_folder.prepare()
    assert migration_state.Schema().is_behind


def test_nothing_is_migrated_under_a_running_server(older):
    claim = serving.claim_folder()
    with pytest.raises(Refused, match="older release of Tholos is running"):
        data_folder.prepare()
    claim.release()


def test_a_migration_that_is_cut_off_before_it_is_noted_starts_afresh(older, monkeypatch):
    def die(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MigrationRecorder, "record_applied", die)
        data_folder.prepare()
    data_folder.prepare()
    assert not migration_state.Schema().is_behind


def test_a_folder_from_a_newer_release_is_refused(older):
    MigrationRecorder(connection).record_applied("agents", "9999_later")
    with pytest.raises(Refused, match=r"newer release .*agents\.9999_later"):
        data_folder.prepare()


def look(caretaker=None):
    (caretaker or upkeep.Caretaker()).look()
    return [one.number for one in backups.automatic(DAILY)]


def test_there_is_one_backup_a_day_once_there_is_data(time_machine):
    caretaker = upkeep.Caretaker()
    assert look(caretaker) == []
    NoteFactory()
    assert look(caretaker) == look() == [1]
    time_machine.move_to(clock.now() + timedelta(days=1))
    assert look(caretaker) == [1, 2]


@pytest.mark.parametrize("day", [timedelta(days=1), timedelta(days=-400)])
def test_a_week_of_daily_backups_and_four_weekly_ones_are_kept_whatever_the_clock(
    time_machine, monkeypatch, day
):
    NoteFactory()
    monkeypatch.setattr(backups, "_write", lambda target, bench: target.touch())
    for _ in range(45):
        time_machine.move_to(clock.now() + day)
        kept = look()
    assert kept == [15, 22, 29, 36, *range(39, 46)]


def test_a_failing_backup_is_told_once_and_withdrawn_when_it_works(no_room, monkeypatch, client):
    NoteFactory()
    assert look() == look() == []
    task = Task.objects.get()
    assert (task.assignee.is_owner, task.creator.name, "Free some space" in task.details) == (
        True,
        "Tholos",
        True,
    )
    client.force_login(owner_user())
    for page in ("/inbox/", f"/tasks/{task.pk}/", "/settings/"):
        assert upkeep.FAILING in client.get(page).text
    monkeypatch.undo()
    assert look() == [1]
    assert (Task.objects.get().status, upkeep.current().warning) == ("done", None)


def test_a_warning_that_the_owner_closed_is_not_raised_again(no_room):
    NoteFactory()
    look()
    Task.objects.update(status="cancelled")
    look()
    assert Task.objects.count() == 1


def test_the_owner_chooses_how_long_detail_is_kept(client, time_machine, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_RUNS", 1)
    agent = AgentFactory()
    old, _ = play(RunFactory(agent=agent)), play(RunFactory(agent=agent))
    time_machine.move_to(clock.now() + timedelta(days=8))
    client.force_login(owner_user())
    for wrong in ("0", "-1", "soon", "", "9" * 30):
        assert client.post("/settings/detail/", {"detail_days": wrong}).status_code == 400
    look()
    assert not Run.objects.filter(pruned=True).exists()
    assert "kept for 7 days" in client.post("/settings/detail/", {"detail_days": "7"}, follow=True).text
    look()
    assert Run.objects.get(pruned=True) == old


def test_the_commands_say_what_they_did(tmp_path, capsys):
    call_command("backup", tmp_path / "backup.zip")
    call_command("restore", tmp_path / "backup.zip")
    said = capsys.readouterr().out
    assert "API keys" in said and "before-restore-0001" in said
