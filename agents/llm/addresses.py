"""Addresses of model servers, from how people type them to how they are stored."""

import ipaddress
import re
from urllib.parse import urlsplit

from workspace.errors import Refused

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOME_SUFFIXES = (".local", ".localhost", ".lan", ".internal", ".home.arpa")
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f:.]+")
_LISTING_OR_NATIVE_PATH = re.compile(r"/models$|/api(/chat|/generate|/tags|/version)?$")


def base_url_from(typed: str) -> str:
    """Returns what `/chat/completions` is appended to: `localhost:8080/` gives `http://localhost:8080/v1`."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    # Neither message repeats the address, which may hold a password.
    if not _HOST.fullmatch(host) or parts.scheme not in ("", *_DEFAULT_PORTS) or re.search(r"\s", typed):
        raise Refused("That is not a server's address. Write it like http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query:
        raise Refused("A server's address can't hold a password or a query. Give the key as an API key.")
    # Servers print the address that they listen on, which not every system can connect to.
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    plain = port != 443 and (port is not None or is_nearby(host))
    scheme = parts.scheme or ("http" if plain else "https")
    netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{scheme}://{netloc}{_api_path(host, parts.path.rstrip('/'))}"


def _api_path(host: str, path: str) -> str:
    if path.endswith("/chat/completions"):
        return path.removesuffix("/chat/completions")
    if host == "openrouter.ai":
        return "/api/v1"
    path = re.sub(r"/V1$", "/v1", _LISTING_OR_NATIVE_PATH.sub("", path))
    return path if re.search(r"/v\d", path) else f"{path}/v1"


def root_of(base_url: str) -> str:
    """Returns where a server's own API lives, beside the OpenAI-compatible one."""
    return base_url.removesuffix("/v1")


def host_and_port(url: str) -> str:
    """Returns `host:port`, the same for every spelling of one server's address."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    address = _ip_address(host)
    if host == "localhost" or (address and address.is_loopback):
        host = "localhost"
    return f"{host}:{parts.port or _DEFAULT_PORTS.get(parts.scheme)}"


def is_nearby(host: str) -> bool:
    """Says whether the host is this computer or on the owner's own network."""
    if address := _ip_address(host):
        return not address.is_global
    host = host.removesuffix(".")
    return "." not in host or host.endswith(_HOME_SUFFIXES)


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
