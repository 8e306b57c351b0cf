"""The real `tholos` process, for tests."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

ROOT = Path(__file__).resolve().parent.parent
THOLOS = [sys.executable, str(ROOT / "manage.py")]
SERVE = ["--port", "0", "--no-browser"]
LINK = re.compile(r"(https?://[^/\s]+)/login/\?token=\S+")


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    url: str
    link: str
    """The sign-in link that it printed."""


def environment(home, env=None):
    return {**os.environ, "THOLOS_HOME": str(home), **(env or {})}


def tholos(*arguments, home, env=None, command=THOLOS, **options):
    """Run a command to its end on the data folder `home`."""
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    return subprocess.run([*command, *map(str, arguments)], env=environment(home, env), **options)


@contextmanager
def running(*arguments, home, env=None, command=THOLOS, seconds=60, **options):
    """Start a server (by default `serve`, on a free port), and yield once it has printed its link."""
    with subprocess.Popen(
        [*command, *(arguments or SERVE)],
        env=environment(home, env),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        patience = threading.Timer(seconds, _signal_group, (process, signal.SIGKILL))
        patience.start()
        try:
            match = next(filter(None, map(LINK.search, process.stdout)), None)
            patience.cancel()
            assert match, "The server ended without printing a sign-in link."
            yield Server(process, url=match[1], link=match[0])
        finally:
            patience.cancel()
            _signal_group(process, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            _signal_group(process, signal.SIGKILL)


def running_on_test_data(*arguments, **env):
    """A server that shares the database and the queue of a test with `transactional_db`."""
    return running(*arguments, home=settings.THOLOS_HOME, env={"DATABASE_URL": database_url(), **env})


def database_url(name=None):
    """Of the test's database, or of another beside it."""
    name = name or connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{name}"
    return urlsplit(os.environ["THOLOS_TEST_POSTGRES"])._replace(path=f"/{name}").geturl()


def _signal_group(process, number):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)
