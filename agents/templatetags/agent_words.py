from datetime import datetime

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from agents.models import Step
from agents.queries import wording
from agents.tools import tool
from policies.models import Approval
from workspace import clock, text

register = template.Library()

register.filter("as_json", wording.as_json)
register.filter("json_start", wording.json_start)
register.filter("words_for", tool.call_words)
register.filter("counted", text.counted)
register.filter("rule_words", wording.rule_words)
register.filter("run_title", wording.run_title)
register.filter("action_words", wording.action_words)

_NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}
_TONES = {"held": "waiting", "denied": "failed", "pending": "running", "cancelled": "stopped"}


@register.filter
def visible(text: object) -> SafeString:
    """Returns the whole text, with characters that hide or reorder others spelled out and highlighted."""
    shown = (
        format_html('<mark title="An invisible character">{}</mark>', piece) if hidden else piece
        for piece, hidden in wording.pieces(str(text))
    )
    return format_html_join("", "{}", ((piece,) for piece in shown))


@register.filter
def call_words(call: Step | Approval) -> str:
    return tool.call_words(call.tool, call.args)


@register.filter
def tone(step: Step) -> str:
    return _TONES.get(step.status, step.status)


@register.filter
def seconds(step: Step) -> float:
    return step.model_seconds + step.tool_seconds


@register.filter
def day(moment: datetime) -> str:
    local, today = timezone.localtime(moment), timezone.localdate(clock.now())
    spelled = dateformat.format(local, "D j M" if local.year == today.year else "j M Y")
    return _NEAR_DAYS.get((local.date() - today).days, spelled)


@register.filter
def when(moment: datetime, case: str = "") -> SafeString:
    """Returns the day and time as a <time> element. With the argument `first`, it starts with a capital."""
    local = timezone.localtime(moment)
    return format_html(
        '<time datetime="{}" title="{}">{} {}</time>',
        local.isoformat(timespec="seconds"),
        dateformat.format(local, "l j F Y, H:i:s T"),
        capfirst(day(moment)) if case else day(moment),
        f"{local:%H:%M}",
    )


@register.filter
def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
