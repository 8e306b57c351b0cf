from typing import Any

from agents.web.browser import installation
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Install what it takes to read pages that need JavaScript."

    def handle(self, *args: Any, **options: Any) -> None:
        if installation.is_off():
            raise Refused("THOLOS_BROWSER is off. Unset it first.")
        installation.install()
        browser = installation.own_chromium() or "Playwright's Chromium"
        self.stdout.write(f"Pages that need JavaScript are now read with {browser}.")
