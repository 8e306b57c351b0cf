"""Reads a server's refusal: whether to wait, trim the history or tell the owner."""

import json
import re
from typing import Any

from agents.llm.errors import ModelError, Overflow, Unavailable
from agents.llm.transport import Answer, count_at, dig

_MAX_QUOTED = 300
_SHORTEST_REAL_KEY = 8
_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (context|model) length|prompt is too long"
    r"|(exceed|overflow|greater than|longer than).{0,80}context|context (length|size|window).{0,60}"
    r"(exceed|overflow|is only)|context (the )?overflow",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(
    r"(?:context (?:length|size|window)|model length|n_ctx)(?: is| of| only|:)* \(?(\d{1,9})", re.IGNORECASE
)
_PROMPT_SIZE = re.compile(
    r"(\d{1,9}) (?:input tokens|in the messages|of text input)"
    r"|(?:resulted in|keep the first|n_keep:|request \(|prompt \(length) ?(\d{1,9})",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|insufficient (credits|balance)", re.IGNORECASE
)


def error_in(answer: Answer) -> Any:
    """Returns what the server says went wrong, which it may say inside a 200, or None if nothing did."""
    error = dig(answer.data, "error") or dig(answer.data, "choices", 0, "error")
    if error or (answer.status == 200 and dig(answer.data, "object") != "error"):
        return error or None
    return answer.data or ""


def failure_in(answer: Answer, *, name: str, key: str) -> ModelError | None:
    """Returns the error to raise for this answer from the model `name`, with no trace of `key`, or None."""
    error = error_in(answer)
    if error is None:
        return None
    status = answer.status
    if status == 200:
        # With no code to go by, an error that follows an accepted request counts as a passing one.
        code = count_at(error, "code")
        status = code if 400 <= code < 600 else 500
    said = _quote(error, key)
    labelled = f"{dig(error, 'type')} {dig(error, 'code')} {said}"

    if 300 <= status < 400:
        return ModelError(f"The server of {name} redirects to another address. Give Tholos that address.")
    if status == 401:
        # Not quoted: some services repeat the start and the end of a key that they refuse.
        return ModelError(f"The server of {name} " + ("refused its API key." if key else "needs an API key."))
    if status == 402 or _NO_CREDIT.search(labelled):
        return ModelError(f"The account behind {name} has run out of credit: {said}")
    if status != 429 and _OVERFLOW.search(labelled):
        return Overflow(
            f"The messages don't fit the context of {name}: {said}",
            prompt_tokens=count_at(error, "n_prompt_tokens") or _number(_PROMPT_SIZE, said),
            context=count_at(error, "n_ctx") or _number(_CONTEXT_SIZE, said),
        )
    if status in (408, 429) or status >= 500:
        state = "is rate-limited" if status == 429 else "is unavailable"
        return Unavailable(f"The model {name} {state} (HTTP {answer.status}): {said}", answer.retry_after)
    advice = " Check its address and model id." if status == 404 else ""
    return ModelError(f"The server of {name} refused the request (HTTP {answer.status}): {said}{advice}")


def _quote(error: Any, key: str) -> str:
    """Returns the error as one short line. The key goes before the cut, which could leave half of it."""
    said = dig(error, "message") or dig(error, "detail") or error or "no reason given"
    text = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
    # OpenRouter's own message is only "Provider returned error".
    if isinstance(raw := dig(error, "metadata", "raw"), str):
        text = f"{text}: {raw}"
    if key:
        # Any character but a letter or a digit may come back escaped for JSON, a URL or HTML.
        spellings = (c if c.isalnum() else rf"(?:\\?{re.escape(c)}|%\w\w|\\u\w{{4}}|&#?\w+;)" for c in key)
        # A local server's key may be a stand-in like "x", which is also a part of many words.
        edge = r"\b" if len(key) < _SHORTEST_REAL_KEY and key.isalnum() else ""
        text = re.sub(edge + "".join(spellings) + edge, "[key]", text)
    words = "".join(c if c.isprintable() else " " for c in text[: 10 * _MAX_QUOTED]).split()
    line = " ".join("[key]" if key and "***" in word else word for word in words)
    return line if len(line) <= _MAX_QUOTED else f"{line[:_MAX_QUOTED]}…"


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(next(filter(None, match.groups()))) if match else None
