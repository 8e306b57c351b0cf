"""What use takes on disk: days of scheduled work through the real loop, on a clock that is moved by hand."""

import random
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection

from agents import sandbox
from agents.actions import pruning
from agents.actions.members import find_agent
from agents.actions.pruning import DEFAULT_DAYS
from agents.drivers.driver import Call, Script
from agents.loop import runner
from agents.models import Run, Step
from agents.runs import lifecycle
from agents.teams.loading import load_team
from agents.web.fetch import FixtureFetcher
from workspace import clock, database
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.models import Row

START = datetime(2026, 1, 1, tzinfo=UTC)
CHECKS_A_DAY = 8
GATHERS_A_DAY = 4
FEEDS = [f"https://news.example/{number}/feed" for number in range(3)]
FEED_LENGTH = 20
PAGE = "https://shop.example/offers"
PAGE_WORDS = 5_000
_TEAM = {
    "agents": [
        {
            "name": "Clerk",
            "role": f"You check {PAGE} and record one line a day in offers.",
            "tools": ["web_fetch", "table_read", "table_add", "finish"],
        },
        {
            "name": "Scout",
            "role": "You gather news.",
            "tools": ["finish"],
            "routine": {"kind": "gather", "table": "items", "text_column": "text"},
        },
    ],
    "tables": [
        {"name": "offers", "columns": ["day", "offer"]},
        {"name": "items", "columns": ["title", "url", "source", "published", "text"]},
    ],
    "notes": [{"title": "Sources", "body": "\n".join(FEEDS)}],
    "rules": [{"tool": "web_fetch", "match": "*.example", "decision": "allow"}],
}


@dataclass(frozen=True)
class Usage:
    day: int
    runs: int
    steps: int
    rows: int
    bytes: int


def measure(*, days: int, keep_days: int) -> Iterator[Usage]:
    """Plays the days in a sandbox, and yields the usage after each."""
    with sandbox.start() as box:
        box.call(_set_up)
        for day in range(days):
            yield box.call(_live, day, keep_days)


def _set_up() -> None:
    sandbox.reset(START)
    load_team(spec=_TEAM, name="A year")


def _live(day: int, keep_days: int) -> Usage:
    for turn in range(CHECKS_A_DAY):
        clock.pin(START + timedelta(days=day + turn / CHECKS_A_DAY))
        page = f"<html><title>Offers</title><article><p>{_words(f'{day} {turn}', PAGE_WORDS)}</p></article>"
        calls = [Call("web_fetch", {"url": PAGE}), Call("table_read", {"table": "offers"})]
        if turn == 0:
            calls.append(
                Call("table_add", {"table": "offers", "rows": [{"day": day, "offer": _words(day, 8)}]})
            )
        calls.append(Call("finish", {"summary": _words(turn, 20)}))
        _play("Clerk", runner.Runtime(Script(calls), FixtureFetcher({PAGE: page})))
    for turn in range(GATHERS_A_DAY):
        feeds = {url: _feed(url, day * GATHERS_A_DAY + turn) for url in FEEDS}
        _play("Scout", runner.Runtime(fetcher=FixtureFetcher(feeds)))
    pruning.prune(before=clock.now() - timedelta(days=keep_days), pause=0)
    connection.close()  # Which moves the write-ahead log into the file.
    size = database.size()
    return Usage(day + 1, Run.objects.count(), Step.objects.count(), Row.objects.count(), size)


def _play(agent: str, runtime: runner.Runtime) -> None:
    run = lifecycle.run_now(agent=find_agent(agent), workers=False)
    runner.advance(run.pk, runtime)
    run.refresh_from_db()
    if run.status != Run.Status.DONE or run.steps.exclude(status=Step.Status.DONE).exists():
        raise Refused(f"A run of {agent} went wrong, so the figures would too. {run.error or run.summary}")


def _feed(url: str, newest: int) -> str:
    items = (
        f"<item><title>{_words(f'{url} {number}', 8)}</title><link>{url}/{number}</link>"
        f"<description>{_words(f'{number} {url}', 50)}</description></item>"
        for number in range(newest, max(newest - FEED_LENGTH, -1), -1)
    )
    return f'<rss version="2.0"><channel><title>News</title>{"".join(items)}</channel></rss>'


def _words(seed: int | str, count: int) -> str:
    """Returns made-up words, which compress no better than real text."""
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 8))) for _ in range(count))


class Command(TholosCommand):
    help = "Play a year of scheduled work on data of its own, and show how the database grows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, default=365, help="Default: %(default)s.")
        parser.add_argument(
            "--keep-days",
            type=int,
            default=DEFAULT_DAYS,
            help="How long steps are kept. Default: %(default)s.",
        )

    def handle(self, *, days: int, keep_days: int, **options: Any) -> None:
        if not (1 <= days <= 36_500 and 1 <= keep_days <= 36_500):
            raise Refused("--days and --keep-days must be from 1 to 36,500.")
        self.stdout.write(f"{'Day':>5} {'Runs':>8} {'Steps':>8} {'Rows':>8} {'MB':>8}")
        for used in measure(days=days, keep_days=keep_days):
            if used.day in (days, keep_days) or used.day % 30 == 0:
                counts = " ".join(f"{count:8,}" for count in (used.runs, used.steps, used.rows))
                self.stdout.write(f"{used.day:5} {counts} {used.bytes / 1e6:8.1f}")
                self.stdout.flush()
