#!/usr/bin/env python3
"""Run Tholos from a clone, installing it into .venv first when that is needed.

python3 run.py [ARGUMENTS]        the `tholos` command
python3 run.py test [ARGUMENTS]   the tests, with pytest's arguments
"""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Error: Tholos needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        install("test")
        os.chdir(ROOT)
        become(["-m", "pytest", *(arguments[1:] or ["--numprocesses", "auto", "--maxprocesses", "4"])])
    else:
        install("")
        become([str(ROOT / "manage.py"), *arguments])


def install(extra: str) -> None:
    """Install, unless it has been done for this pyproject.toml in this place."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed-{extra or 'app'}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text("utf-8") == digest:
        return
    print(f"Installing Tholos into {VENV}. The first time, this takes a minute or two.", file=sys.stderr)
    if not PYTHON.exists() or not any(VENV.glob("installed-*")):
        step(
            "Can't make .venv. On Debian or Ubuntu, install python3-venv.", sys.executable, "-m", "venv", VENV
        )
    target = f".[{extra}]" if extra else "."
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
    pip.append("--prefer-binary")  # An older wheel is better than a newer release that needs a compiler.
    step("The installation failed, for the reason above. Run this again to retry.", PYTHON, *pip)
    stamp.write_text(digest, "utf-8")
    (VENV / "installed-app").write_text(digest, "utf-8")


def step(failure: str, *command: str | Path) -> None:
    # Standard output is kept for the command that was asked for, which may be printing JSON.
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"Error: {failure}")


def become(arguments: list[str]) -> None:
    """Hand this process over, so that signals reach Tholos itself. Windows can only wait for a child."""
    if os.name == "nt":
        # The child gets the Ctrl-C too, and would be killed while it is still stopping.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([PYTHON, *arguments]))
    os.execv(PYTHON, [str(PYTHON), *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
