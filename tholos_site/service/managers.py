"""systemd and launchd: the file that each reads, and how each is told about it."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from django.conf import settings

from workspace.errors import Refused

RESTART_SECONDS = 30
PATIENCE_SECONDS = 60


class Manager(Protocol):
    @property
    def file(self) -> Path: ...

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        """Returns the file's text. It drops standard output, where the server prints a sign-in link."""

    def start(self) -> str:
        """Starts the service, now and after each reboot. Returns what the owner should know about that."""

    def stop(self) -> None:
        """Stops the service for good. The server has ended when this returns."""


def current() -> Manager:
    if sys.platform == "darwin":
        return Launchd()
    if shutil.which("systemctl"):
        return Systemd()
    raise Refused(
        "This needs systemd or macOS. Have this computer start `tholos serve --no-browser` in its own way."
    )


class Systemd:
    NAME = "tholos.service"

    @property
    def file(self) -> Path:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return folder / "systemd" / "user" / self.NAME

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        if re.search(r"""['"\\\x00-\x1f\x7f]""", command[0]):
            raise Refused(
                f"systemd can't run {command[0]}. Install Tholos on a path without quotes or backslashes."
            )
        lines = [
            "[Unit]",
            "Description=Tholos",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            # The colon keeps a $ from being read as a variable.
            f"ExecStart=:{' '.join(map(_quoted, command))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            # The server stops its engine itself, and outlives one that ran out of memory.
            "KillMode=mixed",
            "OOMPolicy=continue",
            "StandardOutput=null",
            "StandardError=journal",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> str:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", self.NAME)
        if _succeeds("loginctl", "--no-ask-password", "enable-linger"):
            return "It starts when this computer does, before you log in."
        return "It runs while you are logged in. To start it at boot: sudo loginctl enable-linger $USER"

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.NAME)


class Launchd:
    LABEL = "local.tholos"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"

    @property
    def _domain(self) -> str:
        if sys.platform == "win32":
            raise Refused("launchd is part of macOS.")
        return f"gui/{os.getuid()}"

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        agent = {
            "Label": self.LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            # Any other type has its use of the processor limited, and a model needs all of it.
            "ProcessType": "Interactive",
            "StandardErrorPath": str(settings.THOLOS_HOME / "service.log"),
        }
        try:
            return plistlib.dumps(agent).decode()
        except ValueError:
            raise Refused("launchd can't take a path or a setting that holds a control character.") from None

    def start(self) -> str:
        _run("launchctl", "enable", f"{self._domain}/{self.LABEL}")
        _run("launchctl", "bootstrap", self._domain, str(self.file))
        return "It starts whenever you log in."

    def stop(self) -> None:
        target, deadline = f"{self._domain}/{self.LABEL}", time.monotonic() + PATIENCE_SECONDS
        # `bootout` fails for an agent that isn't loaded, and may return before one that is has ended.
        _succeeds("launchctl", "bootout", target)
        while _succeeds("launchctl", "print", target):
            if time.monotonic() > deadline:
                raise Refused(f"launchd hasn't stopped {target}. Log out and in, then try again.")
            time.sleep(0.1)


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


def _run(*command: str) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=PATIENCE_SECONDS, encoding="utf-8"
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refused(f"Can't run `{shlex.join(command)}`: {error}") from None
    if done.returncode:
        raise Refused(f"`{shlex.join(command)}` failed: {done.stderr.strip() or done.returncode}")


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except Refused:
        return False
    return True
