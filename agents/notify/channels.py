"""Adding, changing and removing channels."""

import re
from collections.abc import Iterable
from datetime import time

from django.db import IntegrityError, transaction
from django.utils import timezone

from agents.models import Bot, Channel
from agents.models.notify import Event
from agents.notify import by_apprise, courier, events
from agents.notify.telegram import api, pairing
from workspace.errors import Refused
from workspace.text import checked_name, checked_text

MAX_NAME = 100
MAX_ADDRESS = 4_000
# People paste BotFather's whole message, or an address that holds the token.
_TOKEN = re.compile(r"(?<!\d)\d{1,20}:[\w-]{1,200}", re.ASCII)


def add_channel(*, address: str, name: str = "") -> Channel:
    """Adds a channel for an Apprise address, which gets every event from now on."""
    address, service = _checked_address(address)
    if address in Channel.objects.values_list("secret", flat=True):
        raise Refused("That address is already a channel.")
    channel = Channel.objects.create(
        name=checked_name(name.strip() or service, "A channel's name", MAX_NAME),
        secret=address,
        service=service,
        events=Event.values,
        since=timezone.now(),
    )
    courier.wake()
    return channel


def add_bot(*, token: str) -> Bot:
    """Adds the Telegram bot, which sends nothing and obeys nobody until it is paired."""
    token, username = _checked_token(token)
    try:
        with transaction.atomic():
            channel = Channel.objects.create(
                name="Telegram", is_telegram=True, secret=token, service=username, events=Event.values
            )
            bot = Bot.objects.create(channel=channel)
            pairing.renew_code(bot=bot)
    except IntegrityError:
        raise Refused("A bot is already connected. Remove it first.") from None
    courier.wake()
    return bot


def change_channel(
    *,
    channel: Channel,
    chosen: Iterable[str],
    quiet_from: time | None = None,
    quiet_until: time | None = None,
    secret: str = "",
) -> None:
    """Saves a channel's events, quiet hours and secret.

    An empty `secret` keeps the saved one. What waits in the outbox goes to the new one.
    """
    if (quiet_from is None) != (quiet_until is None) or (quiet_from and quiet_from == quiet_until):
        raise Refused("Quiet hours need a start and a different end. Leave both empty for none.")
    fields = {"events": list(chosen), "quiet_from": quiet_from, "quiet_until": quiet_until}
    stored = Channel.objects.filter(pk=channel.pk)
    if secret.strip():
        secret, service = _checked_token(secret) if channel.is_telegram else _checked_address(secret)
        same = secret.partition(":")[0] == channel.secret.partition(":")[0] or service == channel.service
        if channel.is_telegram and not same:
            raise Refused("That token is another bot's. Remove this bot first, then connect the other.")
        stored.update(secret=secret, service=service, error="", failures=0, retry_at=None)
    with transaction.atomic():
        # What happened until now goes by the old choice of events.
        events.collect(channel)
        stored.update(since=channel.since and timezone.now(), **fields)
    courier.wake()


def remove_channel(*, channel: Channel) -> None:
    """Deletes the channel with its secret, its pairing and whatever it hasn't sent."""
    channel.delete()


def _checked_address(typed: str) -> tuple[str, str]:
    address = checked_text(typed.strip(), "An address", MAX_ADDRESS)
    return address, by_apprise.service_name(address)


def _checked_token(typed: str) -> tuple[str, str]:
    token = max(_TOKEN.findall(checked_text(typed, "A token", MAX_ADDRESS)), key=len, default="")
    if not token:
        raise Refused("That is not a bot token. BotFather's look like 123456:ABC-DEF1234ghIkl.")
    return token, api.username(token)
