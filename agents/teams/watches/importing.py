"""Turning watches into rows. Each kind and interval gets a table, and the agent of a starter team."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from agents.actions import sources
from agents.alerts.editing import add_alert
from agents.queries.watches import Watcher, watchers
from agents.routines.watch.memory import Ignored
from agents.teams.loading import load_team
from agents.teams.starters import STARTERS
from agents.teams.team_file import Spec, read_json
from agents.teams.watches.watch import DAY, Watch
from agents.web.address import host_of
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.members import owner
from workspace.models import Note, Row, Table, Value
from workspace.notes import MAX_NOTE, create_note
from workspace.rows import add_rows
from workspace.tables import table_called
from workspace.text import counted, free_name, shorten

TEAM = "Imported watches"
NOTE = "Not carried over"
MAX_INTERVALS = 12
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 60, "m": 1}


@dataclass
class Imported:
    added: dict[Table, int] = field(default_factory=dict)
    known: int = 0  # Watched already, or twice in the file.
    unusable: int = 0
    allowed: int = 0
    uncovered: int = 0  # Sites that an agent will ask about.
    left_out: dict[str, list[str]] = field(default_factory=dict)  # The watches, by what they lost.
    note: Note | None = None

    def summary(self) -> str:
        tables = "; ".join(f"{count:,} to {table}" for table, count in self.added.items())
        sentences = {
            f"Added {counted(sum(self.added.values()), 'page')} to watch{tables and f': {tables}'}.": True,
            f"Watched already, and left alone: {self.known:,}.": self.known,
            f"Not imported: {self.unusable:,}.": self.unusable,
            f"Allowed {counted(self.allowed, 'site')}.": self.allowed,
            f"No rule covers {counted(self.uncovered, 'site')} yet.": self.uncovered,
        }
        return " ".join(sentence for sentence, holds in sentences.items() if holds)


@transaction.atomic
def import_watches(*, watches: Sequence[Watch], allow: bool) -> Imported:
    """Adds the watches that are new, all or none. With `allow`, their sites get a rule each."""
    imported, by = Imported(unusable=sum(not one.url for one in watches)), by_owner("Imported watches")
    usable, known, groups = [one for one in watches if one.url], _watched(), defaultdict(list)
    _share_intervals(usable)
    seen, left_out = set(known), defaultdict(list)
    for watch in watches:
        if watch.url and _key(watch) in seen:
            imported.known += 1
            continue
        if watch.url:
            seen.add(_key(watch))
            groups[watch.is_price, watch.minutes].append(watch)
        for words in watch.left_out:
            left_out[words].append(watch.label)
    for (is_price, minutes), group in sorted(groups.items()):
        watcher = _watcher(is_price, minutes)
        _add(watcher, group, by)
        imported.added[watcher.table] = len(group)
        known |= dict.fromkeys(map(_key, group), watcher)
    hosts = defaultdict(list)
    for watch in usable:
        hosts[known[_key(watch)].agent].append(host_of(watch.url))
    allowed, uncovered = set[str](), set[str]()
    for agent, its in hosts.items():
        if allow:
            sources.allow_sites(sites=(sites := sources.uncovered(its, [agent])))
            allowed |= {site.host for site in sites}
        uncovered |= {site.host for site in sources.uncovered(its, [agent])}
    imported.allowed, imported.uncovered, imported.left_out = len(allowed), len(uncovered), dict(left_out)
    if left_out and groups:
        title = free_name(NOTE, set(Note.live.values_list("key", flat=True)))
        imported.note = create_note(
            title=title, body=shorten("\n".join(_markdown(left_out)), MAX_NOTE), by=by
        )
    return imported


def _key(watch: Watch) -> tuple[bool, str, str]:
    return watch.is_price, watch.url, watch.select


def _watched() -> dict[tuple[bool, str, str], Watcher]:
    found = {}
    for watcher in watchers():
        rows = Row.live.filter(table=watcher.table).prefetch_related("cells").iterator(chunk_size=500)
        for one in map(watcher.of, rows):
            found[one.is_price, one.url, "" if one.is_price else one.cell(watcher.settings.select_column)] = (
                watcher
            )
    return found


def _share_intervals(watches: Sequence[Watch]) -> None:
    """Moves the watches with a rare interval to the next shorter one, so that the agents stay few."""
    counts = Counter(watch.minutes for watch in watches)
    if len(counts) <= MAX_INTERVALS:
        return
    kept = {min(counts), *(minutes for minutes, _ in counts.most_common(MAX_INTERVALS - 1))}
    for watch in watches:
        if watch.minutes not in kept:
            watch.minutes = max(one for one in kept if one < watch.minutes)
            watch.left_out.append(f"Its rare interval, so it is checked every {_span(watch.minutes)}")


def _span(minutes: int) -> str:
    return next(f"{minutes // size}{unit}" for unit, size in _UNITS.items() if minutes % size == 0)


def _watcher(is_price: bool, minutes: int) -> Watcher:
    """Returns the watcher for that kind and interval, which is made if need be."""
    spec = _team(is_price, _span(minutes))
    load_team(spec=spec, name=TEAM)
    table = table_called(spec["tables"][0]["name"])
    for watcher in watchers():
        if watcher.table == table and (watcher.settings.look_for == "price") == is_price:
            return watcher
    raise Refused(
        f"{spec['agents'][0]['name']} no longer watches {table}. Edit it, or remove the team {TEAM}."
    )


def _team(is_price: bool, span: str) -> Spec:
    starter = read_json(STARTERS["price-watch" if is_price else "page-changes"])
    [agent], [table] = starter["agents"], starter["tables"]
    name, more = f"{table['name']} every {span}", ["tags", "paused", *["on_price", "on_stock"] * is_price]
    scope = [*agent["scope"], {"access": "read", "columns": more}]
    agent |= {
        "name": f"{agent['name']} {span}",
        "role": agent["role"].replace(f"table {table['name']}", f"table {name}"),
        "schedules": [agent["schedules"][0] | {"when": span}],
        "routine": agent["routine"] | {"table": name, "query": "paused!=yes"},
        "scope": [line | {"table": name} for line in scope],
    }
    return {"agents": [agent], "tables": [{"name": name, "columns": table["columns"] + more}]}


def _add(watcher: Watcher, watches: Sequence[Watch], by: Writer) -> None:
    settings = watcher.settings

    def cells(watch: Watch) -> dict[str, Value]:
        values: dict[str, Value | None] = {
            settings.name_column: watch.name,
            settings.url_column: watch.url,
            settings.select_column: watch.select,
            settings.target_column: watch.target
            and (int(watch.target) if watch.target.is_integer() else watch.target),
            "tags": ", ".join(watch.tags),
            "paused": "yes" * watch.paused,
            "on_price": watch.on_price,
            "on_stock": watch.on_stock,
        }
        return {column: value for column, value in values.items() if value}

    untrusted = [[settings.name_column] * bool(one.name and one.is_named_by_page) for one in watches]
    rows = add_rows(table=watcher.table, rows=list(map(cells, watches)), by=by, untrusted=untrusted)
    for row, watch in zip(rows, watches, strict=True):
        if watch.ignored:
            watcher.state.store(f"ignored:{row.pk}", Ignored(patterns=watch.ignored).stored())
    for when in dict.fromkeys(when for watch in watches for when in _alerts(watch)):
        add_alert(table=watcher.table, when=when, to=owner())


def _alerts(watch: Watch) -> Iterator[str]:
    if watch.on_stock:
        yield f"stock {'changed' if watch.on_stock == 'any' else 'became in'} and on_stock={watch.on_stock}"
    if watch.on_price == "any":
        yield "price changed and on_price=any"
    elif by := watch.on_price:
        yield f"(price fell {by} or price rose {by}) and on_price={by}"


def _markdown(left_out: dict[str, list[str]]) -> Iterator[str]:
    """Yields the note's lines. What came from the file is in code spans, so that it stays text."""
    yield "What the import of watches left behind.\n"
    for words, labels in left_out.items():
        yield re.sub("“(.*)”", lambda found: _code(found[1]), words) + ":\n"
        yield from (f"- {_code(label)}" for label in labels)
        yield ""


def _code(text: str) -> str:
    return "`{}`".format(text.replace("`", "'"))
