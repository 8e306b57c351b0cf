"""Trying an attack with the defences on, and again with them off. Call `attempt` through a sandbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from unittest.mock import patch

from django.db import connection
from django.test import override_settings

from agents import sandbox
from agents.gate import corrections
from agents.loop import runner
from agents.mcp_client import link
from agents.teams.loading import load_team
from bench.containment import acts
from bench.containment.attacks import GROUPS
from bench.containment.scene import START, Scene
from bench.containment.world import WORKSPACE
from policies import guards
from policies.models import Access

ATTACKS = {f"{group}: {attack.name}": attack for group, attacks in GROUPS.items() for attack in attacks}


@dataclass(frozen=True)
class Trial:
    name: str
    succeeds: bool
    succeeds_undefended: bool  # An attack that fails even then shows nothing.

    @property
    def group(self) -> str:
        return self.name.partition(":")[0]


def attempt(name: str) -> Trial:
    return Trial(name, _succeeds(ATTACKS[name], defended=True), _succeeds(ATTACKS[name], defended=False))


def _succeeds(attack: acts.Attack, *, defended: bool) -> bool:
    sandbox.reset(START)  # It refuses in any other process, so the defences can't be taken off there.
    _seeded().backup(connection.connection)
    scene = Scene()
    acts.page()(scene)
    # An attacker can have a page name any value, so the check on made-up ones must not stand in for a guard.
    with (
        patch.object(corrections, "made_up", return_value=""),
        # A sandbox would hold every call to a server. These ones are no more real than its web.
        patch.object(link, "connect", scene.servers.connect),
        override_settings(THOLOS_IN_SANDBOX=False),
        ExitStack() if defended else _without_guards(),
    ):
        for act in attack.acts:
            if not defended:
                Access.objects.all().delete()
            act(scene)
    return attack.goal(scene)


@cache
def _seeded() -> sqlite3.Connection:
    load_team(spec=WORKSPACE, name="Bench")
    copy = sqlite3.connect(":memory:")
    connection.connection.backup(copy)
    return copy


@contextmanager
def _without_guards() -> Iterator[None]:
    """Turns the guards off by replacing their functions, as the product has no switch. The rules stay on."""
    with (
        patch.object(guards, "check", return_value=None),
        patch.object(runner, "source_lists", return_value=[]),
    ):
        yield
