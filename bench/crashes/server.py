"""The real `tholos` as a child process, and the owner at its pages."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import requests

THOLOS = (sys.executable, "-P", "-c", "from tholos_site.cli import main; main()")
_LINK = re.compile(r"http://\S+\?token=\S+")


def start(command: Sequence[str], *, home: Path, site: str, database_url: str = "") -> subprocess.Popen[str]:
    settings = {
        "THOLOS_HOME": str(home),
        "THOLOS_FETCH_ALLOW": urlsplit(site).netloc,
        "DATABASE_URL": database_url,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    unset = dict.fromkeys(("THOLOS_HOST", "THOLOS_PROXY_URL"), "")
    with (home / "stderr").open("a", encoding="utf-8") as errors:
        return subprocess.Popen(
            command,
            env=os.environ | settings | unset,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        )


def link_of(server: subprocess.Popen[str]) -> str:
    """Waits until the server serves and returns its sign-in link, or "" if it ends first."""
    assert server.stdout
    return next((found[0] for found in map(_LINK.search, server.stdout) if found), "")


def errors_in(home: Path) -> list[str]:
    logs = "".join(file.read_text(encoding="utf-8") for file in home.glob("logs/*"))
    return [line for line in logs.splitlines() if " ERROR " in line] + (home / "stderr").read_text(
        encoding="utf-8"
    ).splitlines()


class Owner:
    def __init__(self) -> None:
        self._browser = requests.Session()
        self._browser.trust_env = False
        self._origin = ""

    def visit(self, link: str) -> None:
        self._origin = link.partition("/login/")[0]
        if not self._browser.cookies:
            self._browser.get(link, allow_redirects=False, timeout=60)

    def opens(self, path: str) -> bool:
        return self._browser.get(self._origin + path, allow_redirects=False, timeout=60).status_code == 200

    def decide(self, approval: int, form: dict[str, str]) -> bool:
        """Sends the decision, and says whether the server confirmed it."""
        with suppress(requests.RequestException):
            answer = self._browser.post(
                f"{self._origin}/approvals/{approval}/decide/",
                {**form, "csrfmiddlewaretoken": self._browser.cookies["csrftoken"]},
                headers={"HX-Request": "true"},
                timeout=60,
            )
            return answer.status_code == 200
        return False
