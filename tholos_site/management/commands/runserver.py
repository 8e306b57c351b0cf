import atexit
import os
from typing import Any

from django.conf import settings
from django.core.management.commands import runserver
from django.utils.autoreload import DJANGO_AUTORELOAD_ENV

from tholos_site import addresses, logs, serving
from tholos_site.workers import Workers


class Command(runserver.Command):
    help = "Serve for development, with the workers, and restart when the code changes."
    addr: str
    default_addr = settings.THOLOS_HOST
    default_port = str(settings.THOLOS_PORT)

    def run(self, **options: Any) -> None:
        # The reloader's first process only watches over a second one, which serves.
        if not options["use_reloader"] or os.environ.get(DJANGO_AUTORELOAD_ENV):
            self.claim = serving.claim_folder()
            settings.WHITENOISE_AUTOREFRESH = True
        super().run(**options)

    def on_bind(self, server_port: int) -> None:
        host = "0.0.0.0" if self.addr == "0" else self.addr
        # Not sooner: loading the application sets Django's logging up again.
        if self.claim:
            logs.to_file()
        logs.to_terminal()
        addresses.allow(host)
        workers = Workers()
        workers.begin()
        atexit.register(workers.end)
        serving.announce(self, host=host, port=server_port)
