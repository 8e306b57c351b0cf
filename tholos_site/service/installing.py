"""Installing and removing the service."""

import os
import sys
from contextlib import suppress
from urllib.parse import quote, urlsplit

from django.conf import settings

from agents.mcp_client.launching import variables_in
from agents.models import ApiKey, McpServer
from tholos_site import addresses, private_files, serving
from tholos_site.data import data_folder
from tholos_site.service.managers import RESTART_SECONDS, Manager
from workspace import database
from workspace.errors import Refused

# Without -P, a folder called `agents` in the owner's home would be imported in place of ours.
PROGRAM = [sys.executable, "-P", "-m", "tholos_site"]
# A service gets none of a shell's variables, so those that Tholos and its libraries read are written down.
CARRIED_PREFIXES = ("THOLOS_", "HF_")
CARRIED = {
    *("DATABASE_URL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
}


def install(*, manager: Manager, host: str, port: int) -> list[str]:
    """Installs and starts the service, and returns what to say. A refusal leaves an earlier one running."""
    earlier = manager.file.read_text(encoding="utf-8") if manager.file.exists() else None
    if earlier is not None:
        manager.stop()
    try:
        data_folder.prepare()
        if not (waits := data_folder.is_served()):
            serving.listen(host, port).close()
        _write(manager, manager.describe(_command(host, port), _environment()))
        when = manager.start()
    except Exception:
        _put_back(manager, earlier)
        raise
    lines = [f"{'Installed' if earlier is None else 'Replaced'} {manager.file}.", when]
    if waits:
        lines.append(
            f"Tholos is already running. Stop it, and the service takes over in {RESTART_SECONDS} s."
        )
    else:
        # So that `tholos login` is right even before the server has come up.
        addresses.remember_origin(addresses.origin(host, port))
    lines.append(f"It serves {settings.THOLOS_HOME} at {addresses.origin(host, port)}.")
    if not addresses.is_loopback(host):
        lines.append(f"Warning: other computers can reach it on {host}, and without encryption.")
    for name in sorted(_key_variables() - os.environ.keys()):
        lines.append(f"Warning: an API key is read from {name}, which isn't set. Set it, and install again.")
    return [*lines, "`tholos login` prints a sign-in link."]


def uninstall(*, manager: Manager) -> bool:
    """Stops and removes the service. Returns False if there was none."""
    if not manager.file.exists():
        return False
    manager.stop()
    manager.file.unlink()
    return True


def _command(host: str, port: int) -> list[str]:
    return [*PROGRAM, "serve", "--no-browser", "--host", host, "--port", str(port)]


def _environment() -> dict[str, str]:
    keys = _key_variables()
    carried = {
        name: value
        for name, value in sorted(os.environ.items())
        if name in keys or name.upper() in CARRIED or name.startswith(CARRIED_PREFIXES)
    }
    # Both may have been given relative to the folder that the owner is in.
    carried["THOLOS_HOME"] = str(settings.THOLOS_HOME)
    if (url := carried.get("DATABASE_URL")) and database.is_file():
        carried["DATABASE_URL"] = f"sqlite:///{quote(str(database.file()))}?{urlsplit(url).query}".rstrip("?")
    return carried


def _key_variables() -> set[str]:
    """Returns the variables that hold an API key, or that are passed on to an MCP server."""
    texts = McpServer.objects.exclude(command="").values_list("variables", flat=True)
    passed = {name for text in texts for name, value in variables_in(text).items() if value is None}
    return passed.union(ApiKey.objects.exclude(env_var="").values_list("env_var", flat=True))


def _write(manager: Manager, text: str) -> None:
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    private_files.make_private(manager.file)
    manager.file.write_text(text, encoding="utf-8")


def _put_back(manager: Manager, earlier: str | None) -> None:
    with suppress(Refused):
        if earlier is not None:
            _write(manager, earlier)
            manager.start()
        elif manager.file.exists():
            try:
                manager.stop()
            finally:
                manager.file.unlink()
