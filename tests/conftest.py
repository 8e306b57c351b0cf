import signal
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection

from agents.meaning.jobs import Job
from tests.process import tholos
from workspace import database

# A shell's background job ignores Ctrl-C, and so would the processes that tests send it to.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if connection.vendor != "sqlite" and item.get_closest_marker("sqlite"):
        pytest.skip("It is about SQLite itself.")


@pytest.fixture(autouse=True)
def ids_from_one(request):
    """Tests name rows by id. PostgreSQL's counters run on past a rollback, and SQLite's past a commit."""
    if request.node.get_closest_marker("django_db") or "db" in request.fixturenames:
        request.getfixturevalue("_django_db_helper")
        reset = connection.ops.sequence_reset_sql(no_style(), apps.get_models())
        with connection.cursor() as cursor:
            cursor.execute(" ".join(reset) or "DELETE FROM sqlite_sequence")


@pytest.fixture(autouse=True)
def meaning_in_this_process(request, monkeypatch):
    """Spares each ranking the start of a process, unless the test asks for `own_process`."""
    if "own_process" not in request.fixturenames:
        monkeypatch.setattr(Job, "answer", lambda job: import_module("agents.meaning.process").answer(job))


@pytest.fixture
def own_process():
    pass


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    assert tholos("login", home=home).returncode == 0
    return home / "tholos.db"


@pytest.fixture
def used_home(migrated_database, tmp_path):
    """A data folder past its first start, which takes seconds."""
    (home := tmp_path / "home").mkdir()
    database.copy(migrated_database, home / "tholos.db")
    return home
