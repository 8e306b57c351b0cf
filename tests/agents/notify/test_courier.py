"""The courier's threads, here and in the real process."""

import threading
from datetime import timedelta

import pytest
import time_machine

from agents.models import Channel, Notice, Run
from agents.notify import channels, courier, events, outbox
from tests.agents.notify.fakes import TOKEN, buttons
from tests.factories import AgentFactory, ModelServerFactory, RuleFactory, RunFactory
from tests.loopback import serving
from tests.process import running_on_test_data
from tests.scripted import call, play, scripted_model
from tests.site.test_workers import eventually
from workspace.models import Note

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def looks(monkeypatch):
    """A running courier in a hurry. Gives the list of its looks, each True if there was a channel."""
    monkeypatch.setattr(courier, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(courier, "PACE_SECONDS", 0)
    running, looks = courier.Courier(), []
    look = running._look
    monkeypatch.setattr(running, "_look", lambda: looks.append(look()) or looks[-1])
    running.begin()
    yield looks
    running.end(seconds=10)


@pytest.mark.sqlite
def test_it_rests_without_a_channel_and_a_hung_one_holds_up_nothing_else(receiver, looks):
    assert eventually(lambda: looks)
    play(RunFactory(), call("ask", question="First?"))
    assert looks == [False]

    hanging, released = threading.Event(), threading.Event()

    def hang(handler):
        hanging.set()
        released.wait(15)
        handler.reply()

    with serving(hang) as url:
        channels.add_channel(address=url.replace("http", "json"))
        assert hanging.wait(15)
        channels.add_channel(address=receiver.address)
        play(RunFactory(), call("ask", question="Second?"))
        assert eventually(lambda: len(receiver.received) == 2, seconds=10)
        released.set()
        assert eventually(lambda: not Notice.objects.filter(status="waiting").exists())


@pytest.mark.sqlite
def test_it_searches_for_news_only_after_a_write_but_retries_without_one(receiver, looks, monkeypatch):
    searches, collect = [], events.collect
    monkeypatch.setattr(events, "collect", lambda channel: searches.append(collect(channel)))

    def searches_after_more_looks():
        goal = len(looks) + 5
        assert eventually(lambda: len(looks) >= goal)
        return len(searches)

    receiver.status = 503
    monkeypatch.setattr(outbox, "FIRST_RETRY_SECONDS", 200)
    channels.add_channel(address=receiver.address)
    play(RunFactory(), call("ask", question="Which hall?"))
    assert eventually(lambda: Channel.objects.get().failures)
    assert searches_after_more_looks() == searches_after_more_looks()

    receiver.status = 200
    with time_machine.travel(timedelta(minutes=4)):
        assert eventually(lambda: receiver.received)
        assert eventually(lambda: Notice.objects.get().status == "closed")


@pytest.mark.process
def test_a_task_from_the_phone_survives_a_kill_while_its_approval_waits(telegram, settings):
    telegram.longest_hold = 1
    code = channels.add_bot(token=TOKEN).code
    AgentFactory(name="Scout")
    RuleFactory(tool="note_write", decision="ask")
    steps = [call("note_write", title="Log", text="Hi.", mode="append"), call("finish", summary="Logged it.")]
    with scripted_model(*steps) as model:
        ModelServerFactory(base_url=model.url)
        with running_on_test_data(THOLOS_TELEGRAM_API=telegram.url) as server:
            telegram.write(code)
            order = telegram.write("Scout: Log it")
            assert eventually(lambda: Notice.objects.filter(status="open").exists())
            server.process.kill()

        telegram.updates.append(order)
        approve = buttons(telegram.find("wants to write notes"))["Approve"]
        telegram.press(approve)
        telegram.press(approve)
        telegram.failures["getUpdates"] = [409]
        with running_on_test_data(THOLOS_TELEGRAM_API=telegram.url):
            assert eventually(lambda: telegram.find("Logged it.") and telegram.find("Approved."))

    assert (len(telegram.messages), Run.objects.count(), Note.objects.get().body) == (4, 1, "Hi.")
    log = (settings.THOLOS_HOME / "logs" / "tholos.log").read_text()
    assert "Another program" in log
    assert TOKEN not in log
