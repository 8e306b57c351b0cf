import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from tholos_site import addresses, logs, serving, submissions
from tholos_site.workers import Workers
from workspace.command import TholosCommand

WEB_THREADS = 8
MAX_REQUEST_BYTES = 64 * 1024 * 1024
PROXY_OPTIONS: dict[str, Any] = {
    "trusted_proxy": "*",
    "trusted_proxy_headers": {"x-forwarded-proto", "x-forwarded-for"},
}


class Command(TholosCommand):
    help = "Run the web app and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=settings.THOLOS_HOST, help="Default: %(default)s.")
        parser.add_argument(
            "--port", type=int, default=settings.THOLOS_PORT, help="Default: %(default)s. 0 picks a free one."
        )
        parser.add_argument("--no-browser", action="store_true", help="Only print the sign-in link.")

    def handle(self, *args: Any, host: str, port: int, no_browser: bool, **options: Any) -> None:
        host = host.strip("[]") or settings.THOLOS_HOST
        self.claim = serving.claim_folder()
        listener = serving.listen(host, port)
        (logs.to_file if self.claim else logs.to_terminal)()
        addresses.allow(host)
        submissions.forget_unfinished()
        web = create_server(
            get_wsgi_application(),
            sockets=[listener],
            threads=WEB_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            **(PROXY_OPTIONS if settings.THOLOS_PROXY_URL else {}),
        )
        stops = serving.catch_stop_signals()
        workers = Workers()
        workers.begin()
        link = serving.announce(self, host=host, port=listener.getsockname()[1])
        threading.Thread(target=web.run, name="Web", daemon=True).start()
        if not no_browser:
            serving.open_browser(link)
        serving.work_until_stopped(workers, stops)
