from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from tholos_site.service import installing, managers
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Keep Tholos running in the background, also after a reboot. It uses systemd or launchd."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["install", "uninstall"])
        parser.add_argument("--host", default=settings.THOLOS_HOST, help="Default: %(default)s.")
        parser.add_argument("--port", type=int, default=settings.THOLOS_PORT, help="Default: %(default)s.")

    def handle(self, *args: Any, action: str, host: str, port: int, **options: Any) -> None:
        manager = managers.current()
        if action == "uninstall":
            removed = installing.uninstall(manager=manager)
            self.stdout.write("Removed the service. Your data stays." if removed else "There is no service.")
        elif port == 0:
            raise Refused("A service needs the same port at each start. Choose one from 1 to 65535.")
        else:
            host = host.strip("[]") or settings.THOLOS_HOST
            self.stdout.write("\n".join(installing.install(manager=manager, host=host, port=port)))
