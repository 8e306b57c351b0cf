"""A plan: a wish, what its address shows and the owner's choices, as a team file."""

import json
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from django.db import transaction

from agents.models import Team
from agents.routines.amounts import amount_in
from agents.teams.loading import load_team
from agents.teams.plans.recipes import Recipe
from agents.teams.plans.sight import Sight
from agents.teams.plans.wish import Wish
from agents.teams.starters import starter_specs
from agents.teams.team_file import Spec
from agents.web.address import host_of
from agents.web.listings.entry import Listing
from policies.patterns import escape
from workspace.errors import Refused
from workspace.models import Member, named
from workspace.notes import note_called
from workspace.tables import table_called
from workspace.text import shorten


@dataclass(frozen=True)
class Plan:
    wish: Wish
    sight: Sight  # Of the first address.
    recipe: Recipe
    when: str = ""
    alert: str = ""
    target: str = ""
    interests: str = ""
    listed: int = 0  # Which of the page's lists.
    columns: Mapping[str, str] = field(default_factory=dict)  # Their fields, by name.
    remarks: tuple[str, ...] = ()

    @property
    def listing(self) -> Listing:
        return self.sight.listings[self.listed] if self.listed < len(self.sight.listings) else Listing()

    @cached_property
    def hosts(self) -> list[str]:
        """Returns those that its rules allow: only the ones that the owner typed."""
        return list(dict.fromkeys(map(host_of, self.wish.addresses)))

    @property
    def other_hosts(self) -> list[str]:
        """Returns the hosts that the page leads on to, which it will have to ask about."""
        onward = {"listing": self.sight.next_page, "feed": self.sight.feed, "brief": self.sight.feed}
        urls = filter(None, (self.sight.url, onward.get(self.recipe.name)))
        return [host for host in dict.fromkeys(map(host_of, urls)) if host not in self.hosts]

    def spec(self) -> Spec:
        """Returns its team file, under names that are free."""
        spec = deepcopy(starter_specs()[self.recipe.starter])
        reader, table = spec["agents"][0], spec["tables"][0]
        sources = "".join(f"- {url}\n" for url in self.wish.addresses)
        if self.recipe.name == "feed":
            _only_gather(spec)
        (spec["agents"][-1] if self.recipe.name == "brief" else reader)["schedules"][0]["when"] = self.when
        for note in spec.get("notes", ()):
            is_focus = note["title"] == "Focus"
            note["body"] = (
                f"{self.interests}\n" if is_focus else f"{note['body'].partition(chr(10))[0]}\n\n{sources}"
            )
        if self.recipe.name == "listing":
            self._follow(reader["routine"], table)
        elif self.recipe.name in ("price", "changes"):
            table["rows"] = [{"url": url} | self._cells() for url in self.wish.addresses]
        spec["alerts"] = [{"table": table["name"], "when": self.alert}] if self.alert else []
        spec["rules"] = [
            {"agent": reader["name"], "tool": "web_fetch", "match": escape(host), "decision": "allow"}
            for host in self.hosts
        ]
        spec["description"] = shorten(self.wish.words.replace("ADDRESS", self.hosts[0]), 300)
        return self._renamed(spec)

    def _cells(self) -> dict[str, str]:
        if self.target and not amount_in(self.target):
            raise Refused(f"“{shorten(self.target, 60)}” is not an amount. Write it like 290 or 1.299,00 €.")
        shared = {"product": "The product"} if "lowest per" in self.alert else {}
        return shared | ({"target": self.target} if self.target else {})

    def _follow(self, routine: Spec, table: Spec) -> None:
        if odd := next((name for name in self.columns if re.search(r"[,;:=]", name)), None):
            raise Refused(f"Leave commas, colons and equals signs out of the column's name “{odd}”.")
        routine["columns"] = "\n".join(f"{name}: {key}" for name, key in self.columns.items())
        routine["entries"] = self.listing.layout if self.listed else ""
        table["columns"] = [*self.columns, "status"]

    def _renamed(self, spec: Spec) -> Spec:
        names: dict[str, str] = {}
        subject = self.wish.subject if self.recipe.name == "listing" else ""
        # Its columns are its own, so it leaves the starters' names free for them.
        table = {"": "results", "jobs": "openings"}.get(subject, subject)
        own = {"tables": table, "notes": f"Pages of {table}"} if self.recipe.name == "listing" else {}
        for section, key, is_taken in (
            ("agents", "name", lambda name: named(Member.live.all(), name)),
            ("tables", "name", table_called),
            ("notes", "title", note_called),
        ):
            for old in (entry[key] for entry in spec.get(section, ())):
                names[old] = _free(own.get(section, old), is_taken)
        team = f"{subject.capitalize() or spec['name']} on {shorten(self.hosts[0], 60)}"
        spec["name"] = _free(team, lambda name: Team.objects.filter(name__iexact=name).exists())
        for agent in spec["agents"]:
            agent["role"] = re.sub(
                rf"\b(?:{'|'.join(names)})\b", lambda found: names[found[0]], agent["role"]
            )
        owned = ("name", "title", "table", "note", "sources", "hand_to", "agent")
        renamed: Spec = json.loads(
            json.dumps(spec),
            object_hook=lambda one: {
                k: names.get(v, v) if k in owned and isinstance(v, str) else v for k, v in one.items()
            },
        )
        return renamed

    def checked(self) -> Spec:
        """Returns its team file once that has been loaded and taken back, so that Start can't be refused."""
        spec = self.spec()
        with transaction.atomic():
            start(spec=spec)
            transaction.set_rollback(True)
        return spec


def start(*, spec: Spec) -> None:
    try:
        load_team(spec=spec, name=spec["name"])
    except Refused as error:
        # The owner sees no file, so the place in it would mean nothing.
        raise Refused(re.sub(r"^(?:(?:\w+\[\d+\]|routine|columns): )+", "", str(error))) from error


def _free(name: str, is_taken: Callable[[str], object]) -> str:
    return next(one for n in count(1) if not is_taken(one := name + f" {n}" * (n > 1)))


def _only_gather(spec: Spec) -> None:
    """Leaves of Research desk the agent that gathers."""
    scout = spec["agents"][0]
    scout["name"] = "Reader"
    scout["role"] = "You gather new posts from the note Feeds into the table posts."
    scout["routine"] = {"kind": "gather", "sources": "Feeds", "table": "posts", "text_column": "summary"}
    scout["scope"] = [{"note": "Feeds", "access": "read"}, {"table": "posts", "access": "write"}]
    spec |= {"name": "Posts", "agents": [scout], "notes": [spec["notes"][0] | {"title": "Feeds"}]}
    spec["tables"][0].update(name="posts", columns=["title", "url", "source", "published", "summary"])
