from pathlib import Path

import django_stubs_ext
import environ
import tzlocal

django_stubs_ext.monkeypatch()
env = environ.Env()

THOLOS_HOME = Path(env.str("THOLOS_HOME", "~/.tholos")).expanduser().resolve()
THOLOS_FETCH_ALLOW = env.list("THOLOS_FETCH_ALLOW", default=[])

SECRET_KEY = env.str("THOLOS_SECRET_KEY", "")
INSTALLED_APPS = [
    "tholos_site",
    "bench",
    "agents",
    "policies",
    "workspace",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django_htmx",
    "huey.contrib.djhuey",
]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": THOLOS_HOME / "tholos.db",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
HUEY = {
    "name": "tholos",
    "huey_class": "huey.SqliteHuey",
    "filename": str(THOLOS_HOME / "queue.db"),
    "immediate": False,
    "results": False,
}
TIME_ZONE = tzlocal.get_localzone_name()
