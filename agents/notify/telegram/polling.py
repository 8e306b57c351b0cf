"""Long polling. An update is confirmed only after what it did has been saved."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import OperationalError, transaction
from django.utils import timezone

from agents.models import Bot
from agents.notify.errors import Undelivered
from agents.notify.telegram import api, messages, updates

log = logging.getLogger(__name__)

POLL_SECONDS = 50
BATCH = 50
LONGEST_RETRY_SECONDS = 60
# Telegram keeps an update for a day, and after a quiet week may use its id again.
REMEMBERED = timedelta(days=3)


class Poller:
    def __init__(self, channel_id: int) -> None:
        self._bots = Bot.objects.filter(channel=channel_id).select_related("channel")
        self._offset: int | None = None
        self._failures = 0

    def poll(self) -> float | None:
        """Fetches and handles updates once. Returns the seconds to wait then, or None if the bot is gone."""
        if (bot := self._bots.first()) is None:
            return None
        started = time.monotonic()
        # An offset is sent once: kept, it would swallow updates after their ids have started afresh.
        offset, self._offset = self._offset, None
        try:
            found = api.call(
                bot.channel.secret,
                "getUpdates",
                # After a failure, a quick answer takes the error off the Settings page.
                timeout=0 if bot.error else POLL_SECONDS,
                limit=BATCH,
                allowed_updates=["message", "callback_query"],
                **({} if offset is None else {"offset": offset}),
            )
        except Undelivered as error:
            self._report(bot, str(error))
            self._failures += 1
            return max(min(1 << (self._failures - 1), LONGEST_RETRY_SECONDS), error.retry_after)
        self._report(bot, "")
        self._failures = 0
        for update in found if isinstance(found, list) else []:
            if (update_id := api.id_at(update, "update_id")) is not None:
                self._handle(update_id, update)
                self._offset = update_id + 1
        # A server that doesn't hold the request open mustn't be asked in a tight loop.
        return max(started + 1 - time.monotonic(), 0) if self._offset is None else 0

    def _report(self, bot: Bot, error: str) -> None:
        if error != bot.error:
            self._bots.update(error=error)
            if error:
                log.warning("Can't listen to Telegram: %s", error)

    def _handle(self, update_id: int, update: Any) -> None:
        with messages.sending, transaction.atomic():
            if (bot := self._bots.first()) is None:
                return
            bot.handled.filter(at__lt=timezone.now() - REMEMBERED).delete()
            _, is_new = bot.handled.get_or_create(update_id=update_id)
            response = _act(bot, update) if is_new else ""
        if callback_id := api.text_at(update, "callback_query", "id"):
            # It only stops the button's spinner, and Telegram refuses it once the press is old.
            with suppress(Undelivered):
                api.call(
                    bot.channel.secret, "answerCallbackQuery", callback_query_id=callback_id, text=response
                )


def _act(bot: Bot, update: Any) -> str:
    try:
        with transaction.atomic():
            return updates.act_on(bot, update)
    except OperationalError:
        # A full or locked database is no fault of the update's: it stays unconfirmed, and comes again.
        raise
    except Exception:
        log.exception("An update from Telegram crashed")
        updates.reply(bot, "Tholos hit an internal error, and did nothing. The log has the details.")
        return ""
