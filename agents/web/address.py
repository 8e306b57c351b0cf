"""One spelling for each web address, so that the rules and the connection can't disagree about it."""

import ipaddress
import re
import socket
from functools import lru_cache
from urllib.parse import unquote, urljoin, urlsplit

import idna
from urllib3.util import parse_url

from agents.web.errors import Failure, FetchError

MAX_LENGTH = 8000
DEFAULT_PORTS = {"http": 80, "https": 443}

# `shop.example:8080/a` has a port, not a scheme.
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?]|$))", re.I)
_AUTHORITY = re.compile(r"(?:.*@)?(\[[^\]]*\]|[^:]*)(?::([0-9]*))?")
_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_IN_TEXT = re.compile(r"https?://[^\s<>\"`，。、；！？（）「」“”«»]+", re.I)
_OPENERS = {")": "(", "]": "[", "}": "{"}


@lru_cache(maxsize=512)
def normalise(url: str) -> str:
    """Returns the exact address to request: https if it names no scheme, with no fragment and no `user@`."""
    url = _within_limit(url.partition("#")[0])
    rest, mark, query = re.sub(r"[\t\r\n]", "", url).strip().partition("?")
    rest = rest.replace("\\", "/")  # As browsers do.
    scheme = "https"
    if named := _SCHEME.match(rest):
        scheme, rest = named[1].lower(), rest[named.end() :]
    if scheme not in DEFAULT_PORTS:
        raise FetchError(Failure.REFUSED_ADDRESS, "only http and https addresses can be read")
    authority, _, path = rest.removeprefix("//").partition("/")
    try:
        origin = _origin(scheme, authority)
        request = parse_url(f"http://host/{path}{mark}{query}").request_uri
    except (ValueError, OSError) as error:
        raise FetchError(Failure.REFUSED_ADDRESS, "write it like https://example.com/page") from error
    # Percent-encoding makes up to twelve characters of one.
    return _within_limit(f"{scheme}://{origin}{request}")


def _within_limit(url: str) -> str:
    if len(url) > MAX_LENGTH:
        raise FetchError(Failure.REFUSED_ADDRESS, f"it is longer than {MAX_LENGTH:,} characters once encoded")
    return url


def host_of(url: str) -> str:
    """Returns the host that a fetch connects to: lower-case ASCII, with no port, brackets or trailing dot."""
    return endpoint_of(url)[0]


def endpoint_of(url: str) -> tuple[str, int]:
    parts = urlsplit(normalise(url))
    return parts.hostname or "", parts.port or DEFAULT_PORTS[parts.scheme]


def site_of(url: str) -> str:
    """Returns the host, with its port unless that is the usual one: the same for http and https."""
    return urlsplit(normalise(url)).netloc


def absolute(base: str, reference: str) -> str | None:
    """Returns where a link on the page at `base` leads, with its fragment, or None if not to the web."""
    try:
        url = urljoin(base, reference.strip())
        if not url.lower().startswith(("http://", "https://")):
            return None
        _, mark, fragment = url.partition("#")
        return normalise(url) + (mark + fragment if fragment else "")
    except (ValueError, FetchError):
        return None


def addresses_in(text: str) -> list[str]:
    """Returns the normalised addresses written out in a text, less the punctuation around them."""
    written = (part for match in _IN_TEXT.findall(text) for part in match.split("]("))
    found = (absolute("", _unpunctuated(part)) for part in written if len(part) <= MAX_LENGTH)
    return list(dict.fromkeys(url.partition("#")[0] for url in found if url))


def _unpunctuated(url: str) -> str:
    unmatched = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENERS.items()}
    while url and (url[-1] in ".,;:!?'*’…" or unmatched.get(url[-1], 0) > 0):
        if url[-1] in unmatched:
            unmatched[url[-1]] -= 1
        url = url[:-1]
    return url


def _origin(scheme: str, authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority)
    if not match:
        raise ValueError("not a host and port")
    port = int(match[2] or DEFAULT_PORTS[scheme])
    if not 0 < port < 65536:
        raise ValueError("port out of range")
    return _host(match[1]) + ("" if port == DEFAULT_PORTS[scheme] else f":{port}")


def _host(written: str) -> str:
    if written.startswith("["):
        ip = ipaddress.IPv6Address(written[1:-1])
        if ip.scope_id or not written.endswith("]"):
            raise ValueError("not a plain IPv6 address")
        return str(ip.ipv4_mapped or f"[{ip}]")
    labels = idna.uts46_remap(unquote(written), std3_rules=False).rstrip(".").split(".")
    name = ".".join(label if label.isascii() else idna.alabel(label).decode() for label in labels)
    if len(name) > 253 or not _NAME.fullmatch(name):
        raise ValueError("not a host name")
    # Resolvers read 0x7f.1 and 2130706433 as IPv4 addresses, so the rules must see them that way too.
    return socket.inet_ntoa(socket.inet_aton(name)) if _NUMBER.fullmatch(labels[-1]) else name
