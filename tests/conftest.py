import signal

import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection

# A shell's background job ignores Ctrl-C, and so would the processes that tests send it to.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if connection.vendor != "sqlite" and item.get_closest_marker("sqlite"):
        pytest.skip("It is about SQLite itself.")


@pytest.fixture(autouse=True)
def ids_as_in_sqlite(request):
    """A rollback takes SQLite's counters back, and tests name rows by id. PostgreSQL's would run on."""
    uses_database = request.node.get_closest_marker("django_db") or "db" in request.fixturenames
    if connection.vendor == "postgresql" and uses_database:
        request.getfixturevalue("_django_db_helper")
        with connection.cursor() as cursor:
            cursor.execute(" ".join(connection.ops.sequence_reset_sql(no_style(), apps.get_models())))
