from datetime import datetime

import pytest

from agents.models import Run
from agents.queries import timeline
from tests.factories import RunFactory
from workspace import clock, preferences

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def runs(db):
    preferences.change(zone="Europe/Berlin")
    for moment, text in [
        ("06-04T21:00", "Tea"),
        ("06-04T23:00", "Tea for 1"),
        ("06-05T09:00", "Jam"),
        ("06-06T09:00", "Tea"),
    ]:
        clock.pin(datetime.fromisoformat(f"2026-{moment}Z"))
        RunFactory(text=text, agent__name=f"Clerk {'abcd'[Run.objects.count()]}")
    yield
    clock.pin(None)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("3", [3]), ("Run 3", [3]), ("#3", [3]), ("run 99", []), ("1", [1, 2]),
        ("2026-06-05", [3, 2]), ("5 Jun", [3, 2]), ("June 5th, 2026", [3, 2]), ("yesterday", [3, 2]),
        ("tea 5 june", [2]), ("13.6.2026", []), ("tea", [4, 2, 1]),
    ],
)  # fmt: skip
def test_runs_are_found_by_number_and_by_the_owners_date(admin_client, typed, found):
    days = admin_client.get("/timeline/", {"q": typed}).context["days"]
    assert [entry.run.pk for day in days for group in day for entry in group] == found


def test_a_day_is_found_however_many_runs_came_after_it(monkeypatch):
    monkeypatch.setattr(timeline, "WINDOW", 1)
    assert [run.pk for run in timeline.find(timeline.Filters(q="2026-06-04"), None)[0]] == [1]


def test_a_date_with_two_meanings_is_named(get):
    assert "could be 2026-06-05 or 2026-05-06" in get("timeline", q="5/6/2026")
