"""What a message or a press of a button does. Only the paired person, in their own chat, is obeyed."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from django.db import transaction

from agents.actions import decisions
from agents.llm.transport import dig
from agents.models import Bot, Notice, Run
from agents.notify.telegram import brief_buttons, commands, messages, pairing
from agents.notify.telegram.api import id_at, text_at
from agents.queries import inbox
from agents.runs import conversations
from workspace.errors import Refused
from workspace.models import Task
from workspace.text import shorten, storable

MAX_CALLBACK_ANSWER = 200
_DECISIONS: dict[str, Callable[..., object]] = {
    "approve": decisions.approve,
    "deny": decisions.deny,
    "always": decisions.always_allow,
}


def act_on(bot: Bot, update: Any) -> str:
    """Acts on an update, and returns what to show for a pressed button. Replies go to the outbox."""
    if press := dig(update, "callback_query"):
        return shorten(_pressed(bot, press), MAX_CALLBACK_ANSWER)
    message = dig(update, "message")
    sender = _private_sender(message, message)
    if sender is None:
        return ""
    if bot.chat_id is None:
        person = f"{text_at(message, 'from', 'first_name')} {text_at(message, 'from', 'last_name')}"
        if pairing.pair(bot=bot, text=text_at(message, "text"), chat_id=sender, person=person):
            reply(bot, f"Paired. Tholos obeys only you, in this chat.\n\n{commands.HELP}")
    elif sender == bot.chat_id:
        try:
            with transaction.atomic():
                _written(bot, message)
        except Refused as refusal:
            reply(bot, str(refusal))
    return ""


def reply(bot: Bot, text: str, *, task: Task | None = None) -> None:
    if bot.chat_id is not None:
        bot.channel.notices.create(key=f"reply:{uuid4().hex}", body=text, is_reply=True, task=task)


def _private_sender(action: Any, message: Any) -> int | None:
    """Returns the id of the person who did this, or None unless it was in their own chat with the bot."""
    sender = id_at(action, "from", "id")
    return sender if sender == id_at(message, "chat", "id") else None


def _pressed(bot: Bot, press: Any) -> str:
    if bot.chat_id is None or _private_sender(press, dig(press, "message")) != bot.chat_id:
        return "This bot obeys only the person it is paired with."
    action, _, button_id = storable(text_at(press, "data")).partition(":")
    notice = bot.channel.notices.filter(button_id=button_id).exclude(button_id="").first()
    try:
        if notice and notice.is_brief:
            return brief_buttons.press(notice, action)
        if not notice or not notice.approval or action not in messages.actions(notice):
            return "That button doesn't work any more."
        _DECISIONS[action](approval=notice.approval)
    except Refused as refusal:
        return str(refusal)
    return "Approved, and allowed from now on." if action == "always" else messages.outcome(notice.approval)


def _written(bot: Bot, message: Any) -> None:
    text = storable(text_at(message, "text")).strip()
    if dig(message, "forward_origin") or dig(message, "via_bot"):
        raise Refused("Tholos obeys only what you write yourself, so it did nothing with that.")
    if not text:
        raise Refused("Tholos reads only text.")
    notice = _replied_to(bot, id_at(message, "reply_to_message", "message_id"))
    approval = inbox.find_approval(notice.approval_id) if notice and notice.approval_id else None
    if approval and approval.is_question:
        decisions.answer(approval=approval, text=text)
        reply(bot, f"{approval.member} has your answer.")
    elif approval:
        raise Refused(f"Approval {approval.pk} is decided with its buttons, not with a reply.")
    elif text.startswith("/") and not commands.NEW.match(text):
        reply(bot, commands.obey(text))
    else:
        task = commands.give_task(text, follows=_followed(bot, notice), is_reply=notice is not None)
        reply(bot, commands.receipt(task), task=task)


def _replied_to(bot: Bot, message_id: int | None) -> Notice | None:
    if message_id is not None:
        for pk, message_ids in bot.channel.notices.order_by("-pk").values_list("pk", "message_ids"):
            if message_id in message_ids:
                return Notice.objects.get(pk=pk)
    return None


def _followed(bot: Bot, replied_to: Notice | None) -> Run | None:
    """Returns the run that a reply is about or, for any other message, the last in this chat, if recent."""
    runs = Run.objects.filter(agent__member__deleted=False).order_by("-pk")
    if replied_to:
        return runs.filter(task=replied_to.task_id).first() if replied_to.task_id else None
    last = bot.channel.notices.exclude(task=None).order_by("-task_id").first()
    run = runs.filter(task=last.task_id).first() if last else None
    return run if run and conversations.current(run.agent) else None
