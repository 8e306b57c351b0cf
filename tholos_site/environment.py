"""Reading the environment variables that can be wrong. Each fault is one line that names its variable."""

import os
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import environ
import tzlocal
from django.core.exceptions import ImproperlyConfigured

SQLITE = "django.db.backends.sqlite3"
POSTGRESQL = "django.db.backends.postgresql"
# Without IMMEDIATE, a transaction that reads and then writes fails at once under contention.
SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    # Without a limit, the log would stay as large as the largest import.
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA journal_size_limit=8000000",
}


def time_zone(name: str) -> str:
    """Returns the time zone that TZ names or, without one, this computer's."""
    name = name.removeprefix(":")
    try:
        if not name or Path(name).is_absolute():
            name = tzlocal.get_localzone_name() or "UTC"
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        fault = f"{name!r} is not a time zone" if name else "This computer's time zone is unclear"
        raise ImproperlyConfigured(f"{fault}. Set TZ to a name such as Europe/Berlin or UTC.") from None


def database(url: str, home: Path) -> dict[str, Any]:
    """Returns the settings for the database at DATABASE_URL or, without one, a file in the data folder."""
    config: dict[str, Any] = {"ENGINE": SQLITE, "NAME": str(home / "tholos.db")}
    if url:
        # The library's own complaints can quote the address, which may hold a password.
        with warnings.catch_warnings(action="ignore"):
            try:
                config = environ.Env.db_url_config(url)
            except ValueError:
                config = {}
    if config.get("ENGINE") not in (SQLITE, POSTGRESQL) or config.get("NAME") in ("", ":memory:"):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like sqlite:////path/to/tholos.db or postgres://user:password@host/name."
        )
    if config["ENGINE"] == SQLITE:
        config["NAME"] = os.path.realpath(config["NAME"])
        config["OPTIONS"] = SQLITE_OPTIONS | config.get("OPTIONS", {})
        return config
    if not find_spec("psycopg"):
        raise ImproperlyConfigured(
            "DATABASE_URL names PostgreSQL, which needs an extra. Install Tholos again as tholos[postgres]."
        )
    # A new connection costs the server a process, which takes longer than a step.
    return config | {"ENGINE": "workspace.postgres", "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def proxy_origin(url: str) -> str:
    """Returns THOLOS_PROXY_URL as a browser sends it in Origin, or "" without one."""
    if not url:
        return ""
    try:
        parts = urlsplit(url.lower())
        valid = parts.scheme == "https" and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        valid = False
    if not valid or parts.path.strip("/") or parts.query:
        raise ImproperlyConfigured(
            "THOLOS_PROXY_URL must look like https://tholos.example.com, with no path."
        )
    return f"https://{parts.netloc.removesuffix(':443')}"


def embeddings(typed: str) -> str:
    if (choice := typed.strip().lower() or "auto") not in ("auto", "english", "multilingual", "off"):
        raise ImproperlyConfigured("THOLOS_EMBEDDINGS must be auto, english, multilingual or off.")
    return choice
