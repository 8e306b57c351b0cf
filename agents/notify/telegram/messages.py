"""Notices as Telegram messages: plain text, in parts if it is long, with buttons under the last."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agents.models import Bot, Notice
from agents.notify.errors import Rejected
from agents.notify.telegram import api, brief_buttons
from agents.notify.texts import CUT
from agents.queries.wording import action_words, visible
from policies.models import Approval
from workspace.text import one_line, shorten

# Of a message's 4,096 UTF-16 units, the rest is for the title and the closing lines.
PART_UNITS = 3_500
MAX_PARTS, MAX_BRIEF_PARTS = 5, 100
MAX_QUOTED = 100
_PLAIN: dict[str, Any] = {"link_preview_options": {"is_disabled": True}}

# Held from sending a message until its id is saved, so that a quick reply to it is understood.
sending = threading.Lock()


@dataclass(frozen=True)
class Layout:
    parts: list[str]
    whole: bool


def lay_out(notice: Notice) -> Layout:
    pieces: list[str] = []
    rest = notice.body
    while not pieces or (rest and len(pieces) < (MAX_BRIEF_PARTS if notice.is_brief else MAX_PARTS)):
        piece = _fitting(rest, PART_UNITS)
        pieces.append(piece)
        rest = rest[len(piece) :]
    count = len(pieces)
    # Telegram trims white space from a message's ends, so the text never touches them where it is split.
    ends = ["…"] * (count - 1) + [CUT if rest else ""]
    parts = [
        f"{notice.title}{f' ({number}/{count})' if count > 1 else ''}\n\n{piece}{end}".strip()
        for number, (piece, end) in enumerate(zip(pieces, ends, strict=True), 1)
    ]
    return Layout(parts, whole=not rest)


def actions(notice: Notice) -> list[str]:
    """Returns what the notice's buttons may do. Nobody approves a call after seeing only some of it."""
    assert notice.approval
    if notice.approval.is_question or not lay_out(notice).whole:
        return ["deny"]
    return ["approve", "deny", "always"]


def send_text(bot: Bot, text: str, **more: object) -> int | None:
    sent = api.call(bot.channel.secret, "sendMessage", chat_id=bot.chat_id, text=text, **_PLAIN, **more)
    return api.id_at(sent, "message_id")


def send_part(notice: Notice) -> None:
    """Sends the first part of the notice that hasn't left yet."""
    layout, number = lay_out(notice), len(notice.message_ids)
    text, status = layout.parts[number], Notice.Status.WAITING
    more: dict[str, object] = {}
    if number == len(layout.parts) - 1:
        status = Notice.Status.OPEN if notice.approval else Notice.Status.CLOSED
        if notice.approval:
            text += f"\n\n{_directions(notice.approval, layout)}"
            row = [
                {"text": a.capitalize(), "callback_data": f"{a}:{notice.button_id}"} for a in actions(notice)
            ]
            more["reply_markup"] = {"inline_keyboard": [row]}
        elif rows := brief_buttons.keyboard(notice):
            text += f"\n\n{brief_buttons.DIRECTIONS}"
            more["reply_markup"] = {"inline_keyboard": rows}
    with sending:
        message_id = send_text(notice.channel.bot, text, **more)
        Notice.objects.filter(pk=notice.pk).update(
            status=status, message_ids=[*notice.message_ids, message_id]
        )


def show_decision(notice: Notice) -> None:
    """Puts the outcome in place of the message's buttons, wherever the approval was decided."""
    assert notice.approval
    text = f"{lay_out(notice).parts[-1]}\n\n{outcome(notice.approval)}"
    where = {"chat_id": notice.channel.bot.chat_id, "message_id": notice.message_ids[-1]}
    # The owner may have deleted the message.
    with suppress(Rejected):
        api.call(notice.channel.secret, "editMessageText", text=text, **where, **_PLAIN)
    Notice.objects.filter(pk=notice.pk).update(status=Notice.Status.CLOSED)


def outcome(approval: Approval) -> str:
    answer = f": {shorten(one_line(approval.answer), MAX_QUOTED)}" if approval.answer else "."
    return f"{approval.get_status_display()}{answer}"


def _directions(approval: Approval, layout: Layout) -> str:
    if approval.is_question:
        return "Reply to this message to answer."
    if not layout.whole:
        return "This is too long to show in full, so it can be approved only in Tholos."
    action = action_words(approval.tool, shorten(visible(one_line(approval.target)), MAX_QUOTED))
    return f"Always lets it {action} from now on."


def _fitting(text: str, units: int) -> str:
    """Returns the longest start of `text` in that many UTF-16 units, up to a line's end if one is near."""
    start = text[:units].encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore")
    line_end = start.rfind("\n", len(start) * 3 // 4)
    return start[: line_end + 1] if line_end > 0 and start != text else start
