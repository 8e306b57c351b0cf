"""Whether this computer has what rendering takes, and adding it."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings

from workspace.errors import Refused

HOW_TO_ADD = "The owner can add one with `tholos add_browser`"
REQUIREMENTS = ("playwright>=1.50,<2", "psutil>=6,<8")
"""The extra `browser`."""
_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def has_extra() -> bool:
    return all(find_spec(name) for name in ("playwright", "psutil"))


def is_off() -> bool:
    return settings.THOLOS_BROWSER.lower() == "off"


def own_chromium() -> str | None:
    """Returns the program that THOLOS_BROWSER names or the system has. With None, Playwright's is used."""
    if named := settings.THOLOS_BROWSER:
        return shutil.which(named) or str(Path(named).expanduser())
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


def install() -> None:
    """Installs the extra into the environment that Tholos runs in and, if the system has none, a Chromium."""
    if not has_extra():
        # An environment that uv made has no pip.
        by_pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        _run(
            *(by_pip if find_spec("pip") else ["uv", "pip", "install", "--python", sys.executable]),
            *REQUIREMENTS,
        )
    if not own_chromium():
        _run(sys.executable, "-m", "playwright", "install", "--only-shell", "chromium")


def _run(*command: str) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refused(
            "The installation failed. Install Tholos again as tholos[browser], and Chromium by itself."
        ) from error
