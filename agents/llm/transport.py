"""One HTTP exchange with a model server, bounded in time and size."""

import json
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.utils import default_headers

from agents.llm.addresses import host_and_port, is_nearby
from agents.llm.errors import ModelError, NoAnswer, TooSlow

# The largest honest answer is a hosted service's list of models.
MAX_BYTES = 8 * 2**20
CONNECT_SECONDS = 10
# Servers close an idle connection after two seconds or more, and a request that crosses that is lost.
FRESH_SECONDS = 1.0
_LONGEST_WAIT = 24 * 60 * 60


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str = field(repr=False)
    context: int


@dataclass(frozen=True)
class Answer:
    status: int
    data: Any = field(repr=False)
    """The body's JSON value, or its text if it is not JSON."""
    retry_after: float | None = None


class _Session(requests.Session):
    """Keeps a connection for the next step, which spares a hosted server a TLS handshake."""

    def __init__(self) -> None:
        super().__init__()
        self.fresh_until = 0.0
        # A socket's timeout covers neither a name lookup nor a byte now and then, so it needs a thread.
        self.sender = ThreadPoolExecutor(1, thread_name_prefix="model-request")


_kept = threading.local()  # Each thread's session, while it is idle and its last request went well.


def exchange(
    url: str, *, key: str, seconds: float, body: dict[str, Any] | None = None, anthropic: bool = False
) -> Answer:
    """Posts `body`, or makes a GET without one. No redirect is followed, so the key goes to `url` alone."""
    session = vars(_kept).pop("session", None) or _Session()
    if time.monotonic() >= session.fresh_until:
        session.close()
    deadline = time.monotonic() + seconds
    sign = (
        {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if anthropic
        else {"Authorization": f"Bearer {key}"}
    )
    outcome = session.sender.submit(_send, session, url, sign if key else {}, seconds, body)
    # In short waits, or a Ctrl-C that the system gave to another thread would wait too.
    while not wait([outcome], min(seconds, 0.5)).done:
        if time.monotonic() > deadline:
            raise _too_slow(url, seconds)
    answer = outcome.result()
    _kept.session, session.fresh_until = session, time.monotonic() + FRESH_SECONDS
    return answer


def _send(
    session: _Session, url: str, sign: dict[str, str], seconds: float, body: dict[str, Any] | None
) -> Answer:
    deadline = time.monotonic() + seconds
    where = f"The model server at {host_and_port(url)}"
    headers = {**default_headers(), **sign}
    try:
        request = requests.Request("GET" if body is None else "POST", url, headers, json=body).prepare()
        # Straight through the adapter, nothing follows a redirect, keeps a cookie or reads ~/.netrc.
        with session.get_adapter(url).send(
            request, timeout=(CONNECT_SECONDS, seconds), **_settings_for(session, url)
        ) as response:
            content = bytearray()
            while chunk := response.raw.read1(2**16, decode_content=True):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise ModelError(f"{where} sent more than {MAX_BYTES // 2**20} MB in one reply.")
                if time.monotonic() > deadline:
                    raise _too_slow(url, seconds)
    # The libraries' own messages can quote what the server sent, so none is passed on.
    except requests.exceptions.SSLError:
        raise ModelError(
            f"{where} has no valid certificate. Should its address start with http://?"
        ) from None
    except requests.ReadTimeout:
        raise _too_slow(url, seconds) from None
    except requests.RequestException:
        raise NoAnswer(f"{where} is not answering. Is it running?") from None
    except urllib3.exceptions.HTTPError:
        raise NoAnswer(f"{where} stopped in the middle of its reply.") from None
    return Answer(response.status_code, _parse(content), _seconds_in(response.headers.get("Retry-After", "")))


def _settings_for(session: _Session, url: str) -> Mapping[str, Any]:
    """Returns how to send. The environment's proxies and certificates apply only to a server far away."""
    if is_nearby(urlsplit(url).hostname or ""):
        return {"stream": True}
    return session.merge_environment_settings(url, {}, True, None, None)


def _too_slow(url: str, seconds: float) -> TooSlow:
    return TooSlow(f"The model server at {host_and_port(url)} gave no reply within {seconds:g} seconds.")


def _parse(content: bytearray) -> Any:
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _seconds_in(retry_after: str) -> float | None:
    if retry_after.replace(".", "", 1).isdecimal():
        return min(float(retry_after), _LONGEST_WAIT)
    try:
        return min(max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time()), _LONGEST_WAIT)
    except (ValueError, OverflowError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """Returns what a server's JSON holds at `path`, or None if it has another shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def count_at(value: Any, *path: str | int) -> int:
    """Returns the count at `path`, or 0 if there is none that a database column could hold."""
    found = dig(value, *path)
    return int(found) if isinstance(found, int | float) and 0 < found < 2**31 else 0
