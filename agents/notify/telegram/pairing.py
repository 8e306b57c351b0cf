"""Whoever sends the bot the code that Settings shows is the owner."""

import re
import secrets
from datetime import timedelta

from django.utils import timezone

from agents.models import Bot, Channel
from workspace.errors import Refused
from workspace.text import one_line, shorten, storable

CODE_LIFETIME = timedelta(minutes=15)
# Long enough that guessing is hopeless, and without characters that look alike.
CODE_LENGTH = 10
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def renew_code(*, bot: Bot) -> None:
    bot.code = "".join(secrets.choice(_ALPHABET) for _ in range(CODE_LENGTH))
    bot.code_expires_at = timezone.now() + CODE_LIFETIME
    unpaired = Bot.objects.filter(pk=bot.pk, chat_id=None)
    if not unpaired.update(code=bot.code, code_expires_at=bot.code_expires_at):
        raise Refused("The bot is already paired. To pair it with someone else, remove it first.")


def pair(*, bot: Bot, text: str, chat_id: int, person: str) -> bool:
    """Pairs the bot with the chat if `text` is the code, and says whether it did.

    The code may come alone, or after the /start that Settings' link sends.
    """
    typed = re.sub(r"^\s*/\w+|[^A-Z0-9]", "", text.upper())
    if not bot.code_is_valid or not secrets.compare_digest(typed, bot.code):
        return False
    bot.chat_id, bot.person = chat_id, shorten(one_line(storable(person)), 200)
    bot.code, bot.code_expires_at = "", None
    bot.save()
    Channel.objects.filter(bot=bot).update(since=timezone.now())
    return True
