"""Finds the step and the token counts in a server's answer."""

import re
from dataclasses import dataclass
from typing import Any

from agents.llm.profiles import WRAPPER_KEY
from agents.llm.transport import count_at, dig

_WRAPPED = re.compile(rf'\{{\s*"{WRAPPER_KEY}"\s*:\s*(\{{.*\}})\s*\}}', re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    """The bare step as the model wrote it, not yet validated."""
    tokens_in: int
    """The whole prompt, including `tokens_cached`. Counts are 0 where the server gives none."""
    tokens_out: int
    tokens_cached: int
    seconds: float
    cut_off: bool
    writing_seconds: float | None = None
    """The part of `seconds` spent on the output, where the server reports it."""
    thought_first: bool = False
    """Whether some of its tokens went on thinking."""


def read_openai_reply(data: Any, seconds: float) -> Reply | None:
    message = dig(data, "choices", 0, "message")
    if not isinstance(message, dict):
        return None
    return Reply(
        text=_step_in(message),
        tokens_in=count_at(data, "usage", "prompt_tokens"),
        tokens_out=count_at(data, "usage", "completion_tokens"),
        tokens_cached=count_at(data, "usage", "prompt_tokens_details", "cached_tokens")
        or count_at(data, "timings", "cache_n"),
        seconds=seconds,
        cut_off=dig(data, "choices", 0, "finish_reason") in ("length", "content_filter", "error", "abort"),
        writing_seconds=_duration(dig(data, "timings", "predicted_ms"), per_second=1e3),
        thought_first=_thought_first(message, data),
    )


def read_ollama_reply(data: Any, seconds: float) -> Reply | None:
    message = dig(data, "message")
    if not isinstance(message, dict):
        return None
    return Reply(
        text=_step_in(message),
        tokens_in=count_at(data, "prompt_eval_count"),
        tokens_out=count_at(data, "eval_count"),
        tokens_cached=0,
        seconds=seconds,
        cut_off=data.get("done_reason") == "length" or data.get("done") is False,
        writing_seconds=_duration(data.get("eval_duration"), per_second=1e9),
        thought_first=_thought_first(message, data),
    )


def _thought_first(message: dict[str, Any], data: Any) -> bool:
    # Gemini shows its thinking only as a total that exceeds the prompt and the reply.
    prompt, reply, total = (count_at(data, "usage", f"{n}_tokens") for n in ("prompt", "completion", "total"))
    counted = (
        count_at(data, "usage", "completion_tokens_details", "reasoning_tokens") or total > prompt + reply
    )
    shown = any(message.get(name) for name in ("reasoning_content", "reasoning", "thinking"))
    content = _as_text(message.get("content")).lstrip()
    return bool(counted or shown or not content or content.startswith("<think>"))


def _duration(value: Any, *, per_second: float) -> float | None:
    return value / per_second if isinstance(value, int | float) and 0 < value < 1e18 else None


def _step_in(message: dict[str, Any]) -> str:
    places = (message.get(name) for name in ("content", "reasoning_content", "reasoning", "thinking"))
    text = next(filter(None, (_after_thinking(_as_text(place)) for place in places)), "")
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1]
    # JSON can spell half a surrogate pair, which no database stores.
    return text.encode(errors="replace").decode()


def _as_text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""


def _after_thinking(text: str) -> str:
    """Returns the text after the think block, which some templates open themselves."""
    # Inside a step, the closing tag is only text.
    text = text.strip()
    return text if text.startswith(("{", "```")) else text.split("</think>", 1)[-1].strip()
