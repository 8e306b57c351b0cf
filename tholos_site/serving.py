"""What `serve`, `runserver` and `run_huey` share: claiming the data folder, starting and stopping."""

import atexit
import errno
import os
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NoReturn

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connections
from filelock import BaseFileLock

from tholos_site import addresses, sign_in
from tholos_site.data import data_folder
from tholos_site.workers import Workers
from workspace import database, file_locks
from workspace.errors import Refused

STOP_SIGNALS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def claim_folder() -> BaseFileLock | None:
    """Locks the data folder for this server and returns the lock, which the caller must keep.

    The system frees it when this process ends, however it ends. Returns None if another server has it, which
    only PostgreSQL allows.
    """
    lock = file_locks.take(data_folder.server_lock(), seconds=0)
    if lock is None and database.is_file():
        raise Refused(
            f"Tholos is already running on {settings.THOLOS_HOME}, at {addresses.last_origin()}. "
            "`tholos login` prints a link to it."
        )
    return lock


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise Refused(f"There is no port {port}. Choose one from 1 to 65535.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is already in use on {host}. Choose another with --port.") from None
        raise Refused(
            f"Can't listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None


def announce(command: BaseCommand, *, host: str, port: int) -> str:
    """Prints and remembers where the server is, and returns the sign-in link that it printed."""
    origin = addresses.origin(host, port)
    addresses.remember_origin(origin)
    link = sign_in.create_link(origin=origin)
    if not addresses.is_loopback(host):
        command.stderr.write(
            f"Warning: listening on {host}, so other computers can reach Tholos, and without encryption. "
            "Anyone who can read that traffic can act as you. Use a TLS proxy or a network that you trust."
        )
    command.stdout.write(
        f"Tholos is running, with its data in {settings.THOLOS_HOME}. Ctrl-C stops it.\n"
        f"Sign in with this link, which works once:\n\n  {link}\n\n"
    )
    command.stdout.flush()
    return link


def open_browser(link: str) -> None:
    # With no screen, a text browser would take over the terminal and spend the link.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


def catch_stop_signals() -> SimpleQueue[int]:
    """Returns a queue that gets each signal to stop. A handler can't safely take an Event's lock."""
    received: SimpleQueue[int] = SimpleQueue()
    for number in STOP_SIGNALS:
        # nohup asks a process to outlive its terminal.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: received.put(caught))
    return received


def work_until_stopped(workers: Workers, stops: SimpleQueue[int]) -> NoReturn:
    connections.close_all()
    while True:
        # Not for ever: a signal that lands on another thread is handled only once this one wakes.
        with suppress(Empty):
            stops.get(timeout=1)
            break
    workers.end()
    # A normal exit would wait for threads that are still fetching, and dismantle Python under them.
    atexit._run_exitfuncs()
    os._exit(0)
