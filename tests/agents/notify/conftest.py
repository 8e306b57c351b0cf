import io
import logging

import pytest

from agents.models import Channel
from agents.notify import channels, events, outbox
from agents.notify.telegram.polling import Poller
from tests.agents.notify.fakes import TOKEN, Receiver, Telegram
from tests.loopback import serving


@pytest.fixture
def telegram(settings):
    fake = Telegram()
    with serving(fake) as fake.url:
        settings.THOLOS_TELEGRAM_API = fake.url
        yield fake


@pytest.fixture
def receiver():
    fake = Receiver()
    with serving(fake) as url:
        fake.address = f"{url.replace('http', 'json')}/SECRET-topic"
        yield fake


@pytest.fixture
def log(caplog):
    """All that could reach the server's log. `caplog` also listens to loggers that are kept out of it."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger().addHandler(handler)
    yield handler.stream
    logging.getLogger().removeHandler(handler)


@pytest.fixture
def turn(db):
    """What the courier's threads do, once and in order. Nothing is kept in memory between turns."""

    def take_turn():
        for pk in Channel.objects.filter(is_telegram=True).values_list("pk", flat=True):
            poller = Poller(pk)
            while poller.poll() == 0:
                pass
        for channel in Channel.objects.all():
            events.collect(channel)
            while outbox.send_next(channel.pk):
                pass

    return take_turn


@pytest.fixture
def bot(telegram, turn):
    """Paired with OWNER."""
    bot = channels.add_bot(token=TOKEN)
    telegram.write(bot.code)
    turn()
    telegram.messages.clear()
    bot.refresh_from_db()
    return bot
