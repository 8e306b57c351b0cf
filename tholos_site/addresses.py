"""Where the server listens, which names it answers to, and the address that links to it carry."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http.request import split_domain_port, validate_host


def is_loopback(host: str) -> bool:
    address = _literal(host)
    return address.is_loopback if address else host == "localhost"


def allow(host: str) -> None:
    """Adds to ALLOWED_HOSTS the names under which a server that listens on `host` is reached."""
    names = [_bracketed(host)]
    if not is_loopback(host):
        computer = socket.gethostname().removesuffix(".local")
        names += [computer, f"{computer}.local"]
    if _is_everywhere(host):
        names.append("*")
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, *names]


def is_ours(host_header: str) -> bool:
    """Says whether the server answers to this host. A "*" in ALLOWED_HOSTS admits only numeric ones."""
    # A stranger's page can rebind only a name to this computer, never a numeric address.
    domain, _ = split_domain_port(host_header)
    names = [name for name in settings.ALLOWED_HOSTS if name != "*"]
    return validate_host(domain, names) or ("*" in settings.ALLOWED_HOSTS and _literal(domain) is not None)


def origin(host: str, port: int) -> str:
    if _is_everywhere(host):
        host = "::1" if ":" in host else "127.0.0.1"
    return settings.THOLOS_PROXY_URL or f"http://{_bracketed(host)}:{port}"


def remember_origin(value: str) -> None:
    (settings.THOLOS_HOME / "address").write_text(value, encoding="utf-8")


def last_origin() -> str:
    """Returns the address at which this data folder is served or was last, or else the default one."""
    file = settings.THOLOS_HOME / "address"
    return (
        file.read_text(encoding="utf-8")
        if file.exists()
        else origin(settings.THOLOS_HOST, settings.THOLOS_PORT)
    )


def _literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host.strip("[]"))
    except ValueError:
        return None


def _is_everywhere(host: str) -> bool:
    address = _literal(host)
    return address is not None and address.is_unspecified


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
