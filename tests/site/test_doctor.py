import json
import shutil
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from agents.models import ApiKey, ModelServer, Run
from agents.runs import processes
from agents.runs.leases import Lease
from tests.agents.llm.fakes import gguf_header, unused_address
from tests.factories import ModelServerFactory, NoteFactory, RunFactory
from tests.loopback import serving
from tholos_site import heartbeat
from tholos_site.data import backups, data_folder, doctor, upkeep
from tholos_site.serving import claim_folder
from workspace import clock, database
from workspace.postgres import locks

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def prepared(own_folder):
    data_folder.prepare(migrate=False)


@contextmanager
def being_served():
    with ExitStack() as stack:
        if database.is_file():
            stack.callback(claim_folder().release)
        else:
            stack.enter_context(locks.holding(locks.Lock.COURIER))
        yield


def about(subject):
    """The level and the words of each finding. Each that isn't ok must say what to do."""
    found = [finding for finding in doctor.examine() if finding.subject == subject]
    assert all(finding.advice for finding in found if finding.level != "ok")
    return [finding.level for finding in found], " ".join(f"{f.text} {f.advice}" for f in found)


def listing(handler):
    handler.reply(json.dumps({"data": [{"id": "small"}]}), 200 if handler.path == "/v1/models" else 404)


@pytest.mark.sqlite
def test_a_healthy_installation_has_only_good_findings(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=2**40))
    NoteFactory()
    upkeep.back_up_daily()
    for file in [backups.folder(), *backups.folder().iterdir()]:
        assert not file.stat().st_mode & 0o077
    claim = claim_folder()
    heartbeat.beat()
    (backups.folder().parent / "heartbeat").chmod(0o600)
    with serving(listing) as address:
        ModelServerFactory(base_url=f"{address}/v1", model="small", kind="generic")
        call_command("doctor", json=True, stdout=(out := StringIO()))
    claim.release()
    subjects = ["permissions", "disk", "database", "backups", "workers", "models"]
    assert [(f["subject"], f["level"]) for f in json.loads(out.getvalue())] == [(s, "ok") for s in subjects]


def test_an_open_folder_is_reported_and_closed(own_folder):
    own_folder.chmod(0o755)
    (own_folder / "secret_key").chmod(0o644)
    levels, words = about("permissions")
    assert levels == ["problem"] and "secret_key" in words and "replace your API keys" in words
    assert about("permissions")[0] == ["ok"]


@pytest.mark.parametrize(("free", "level"), [(2**20, "problem"), (2**29, "warning")])
def test_a_full_disk_is_reported(monkeypatch, free, level):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))
    assert about("disk")[0] == [level]


@pytest.mark.sqlite
def test_a_damaged_database_names_the_backup_to_restore_and_exits_with_1(tmp_path):
    taken, broken = backups.take(backups.Kind.DAILY), tmp_path / "broken.db"
    database.copy(database.file(), broken)
    with broken.open("r+b") as file:
        file.seek(40_960)
        file.write(b"\xff" * 40_960)
    with database.using(broken), pytest.raises(CommandError, match="database"):
        call_command("doctor", stdout=(out := StringIO()))
    assert f"tholos restore {taken}" in out.getvalue()


def test_a_lost_database_is_noticed():
    backups.take(backups.Kind.DAILY)
    assert about("database")[0] == ["ok", "warning"]


def test_missing_old_and_damaged_backups_are_reported(time_machine):
    NoteFactory()
    assert about("backups")[0] == ["warning"]
    taken = backups.take(backups.Kind.DAILY)
    time_machine.move_to(clock.now() + timedelta(days=5))
    assert about("backups")[0] == ["warning"]
    taken.write_text("torn")
    assert about("backups")[0] == ["problem"]


def test_a_stalled_scheduler_and_a_run_that_was_cut_off_are_reported(monkeypatch):
    # On PostgreSQL, an earlier test's server may have left its heartbeat.
    monkeypatch.setattr(heartbeat, "STALLED_AFTER_SECONDS", 0)
    run = RunFactory()
    Lease(run.pk).claim()
    Run.objects.update(holder=f"{processes.this_process()}-gone")
    assert "is not running" in about("workers")[1]
    with being_served():
        levels, words = about("workers")
    assert levels == ["problem", "warning"] and f"--resume {run.pk}" in words


def test_each_model_is_checked_and_only_one_in_use_is_a_problem(tmp_path):
    (gguf := tmp_path / "model.gguf").write_bytes(gguf_header(context=8192))
    built_in = {"kind": ModelServer.Kind.BUILT_IN, "model": ""}
    with serving(listing) as address:
        ModelServerFactory(name="A", base_url=unused_address())
        ModelServerFactory(name="B", base_url=f"{address}/v1", model="large", kind="generic")
        ModelServerFactory(name="C", base_url=address, api_key=ApiKey.objects.create(env_var="NO_SUCH_KEY"))
        ModelServerFactory(name="D", gguf=str(tmp_path / "gone.gguf"), **built_in)
        ModelServerFactory(name="E", gguf=str(gguf), **built_in)
        levels, words = about("models")
    assert levels == ["problem", "warning", "warning", "warning", "ok"]
    assert all(
        part in words for part in ("not answering", "It has small", "NO_SUCH_KEY", "gone.gguf", "runs on")
    )
