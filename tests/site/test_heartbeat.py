import time
from datetime import timedelta

import pytest
from huey.contrib.djhuey import HUEY

import tholos_site.workers  # noqa: F401
from agents import tasks
from agents.loop import scheduler
from tholos_site import heartbeat

pytestmark = [pytest.mark.sqlite, pytest.mark.django_db(transaction=True)]


@pytest.fixture(autouse=True)
def own_folder(settings, tmp_path):
    settings.THOLOS_HOME = tmp_path


@pytest.mark.parametrize(("awake_for", "status"), [(0, 200), (170, 200), (190, 503), (-60, 503)])
def test_healthz_fails_once_ticks_stop(client, monkeypatch, awake_for, status):
    heartbeat.beat()
    later = time.monotonic() + awake_for
    monkeypatch.setattr(time, "monotonic", lambda: later)
    response = client.get("/healthz")
    assert response.status_code == status
    assert response.json() == {"status": "ok" if status == 200 else "scheduler stalled"}


def test_a_night_asleep_is_no_stall(time_machine):
    heartbeat.beat()
    time_machine.move_to(timedelta(hours=9))
    assert not heartbeat.is_stalled()


def test_only_a_tick_that_succeeds_beats(monkeypatch):
    HUEY.execute(tasks.advance_run.s(0))
    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "tick", lambda: 1 / 0)
        HUEY.execute(tasks.tick.s())
    assert heartbeat.is_stalled()

    HUEY.execute(tasks.tick.s())
    assert not heartbeat.is_stalled()
