"""Calling the Bot API. The token is in every address, so no address or foreign text gets into an error."""

from typing import Any

from django.conf import settings

from agents.llm.errors import ModelError
from agents.llm.transport import count_at, dig, exchange
from agents.notify.errors import REJECTING_STATUSES, Rejected, Undelivered, need_secret

SECONDS = 20
LONGEST_RETRY_AFTER_SECONDS = 24 * 3600
_BAD_TOKEN = "Telegram doesn't accept the bot's token. Copy it again from BotFather."
_FAILURES = {
    401: _BAD_TOKEN,
    403: "Telegram won't deliver to your chat. Unblock the bot there.",
    404: _BAD_TOKEN,
    409: "Another program is reading this bot's messages, or the bot has a webhook. "
    "Stop that, or give Tholos a bot of its own.",
    429: "Telegram asked Tholos to slow down.",
}


def call(token: str, method: str, **parameters: Any) -> Any:
    """Calls a method of the Bot API and returns its result, or raises Undelivered."""
    need_secret(token, "token")
    url = f"{settings.THOLOS_TELEGRAM_API}/bot{token}/{method}"
    try:
        answer = exchange(url, key="", seconds=SECONDS + parameters.get("timeout", 0), body=parameters)
    except ModelError:
        raise Undelivered("Telegram isn't answering. Check this computer's connection.") from None
    if dig(answer.data, "ok") is True:
        return answer.data.get("result")
    status = count_at(answer.data, "error_code") or answer.status
    wait = count_at(answer.data, "parameters", "retry_after") or answer.retry_after or 0
    kind = Rejected if status in REJECTING_STATUSES else Undelivered
    message = _FAILURES.get(status, f"Telegram refused the request, with status {status}.")
    raise kind(message, min(wait, LONGEST_RETRY_AFTER_SECONDS))


def username(token: str) -> str:
    return text_at(call(token, "getMe"), "username")


def text_at(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def id_at(value: Any, *path: str) -> int | None:
    found = dig(value, *path)
    return found if type(found) is int and abs(found) < 2**63 else None
