from typing import Any

from tholos_site import addresses, sign_in
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Print a new one-time sign-in link."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(sign_in.create_link(origin=addresses.last_origin()))
