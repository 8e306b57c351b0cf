"""The server's log. Only the data folder's first server writes it, as two can't safely rotate one file."""

import logging
import re
from logging.handlers import RotatingFileHandler

from django.conf import settings

MAX_BYTES = 2_000_000
KEPT_FILES = 4


class Formatter(logging.Formatter):
    """A log formatter that keeps sign-in tokens out, wherever an address is quoted."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"(token=)[^\s&'\"]+", r"\1[hidden]", super().format(record))


def to_file() -> None:
    folder = settings.THOLOS_HOME / "logs"
    folder.mkdir(mode=0o700, exist_ok=True)
    _add(RotatingFileHandler(folder / "tholos.log", "a", MAX_BYTES, KEPT_FILES, encoding="utf-8"))
    for package in settings.THOLOS_APPS:
        logging.getLogger(package).setLevel(logging.INFO)


def to_terminal() -> None:
    _add(logging.StreamHandler())
    # Django's development server would print each request through a formatter of its own.
    requests = logging.getLogger("django.server")
    requests.handlers.clear()
    requests.propagate = True


def _add(handler: logging.Handler) -> None:
    handler.setFormatter(Formatter())
    logging.getLogger().addHandler(handler)
