"""Adding to the lists that routines fetch from, and allowing their sites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction

from agents.actions import decisions
from agents.models import Agent
from agents.queries import inbox
from agents.routines.addresses import Listed, address_in, addresses_on, sources_in, with_folders
from agents.routines.amounts import amount_in, as_cell
from agents.routines.item_identity import canonical
from agents.routines.setup import problems, settings_of
from agents.tools import provenance
from agents.tools.provenance import BARE
from agents.tools.source_lists import SourceList
from agents.tools.web import WEB_FETCH
from agents.web.address import host_of
from policies.decide import decide
from policies.facts import Facts
from policies.models import Decision
from policies.rules import add_rule, rules_for
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Cell, Note, Table, Value, named
from workspace.notes import find_note, replace_note
from workspace.rows import add_rows, update_row
from workspace.tables import find_table
from workspace.text import as_text, fold, shorten

MAX_SITES = 500
_SITE = re.compile(r"(?:[^/]*//)?[^/?]*")


@dataclass(frozen=True)
class Site:
    host: str
    agents: list[Agent]  # Those that would have to ask.


def lists_by_agent() -> dict[Agent, SourceList]:
    """Returns where each routine finds its addresses, those with a list of the owner's first."""
    lists = {agent: settings_of(agent).source_list() for agent in Agent.live.exclude(routine="")}
    return dict(
        sorted(((agent, one) for agent, one in lists.items() if one), key=lambda pair: not pair[1].owners)
    )


def readers_of(subject: Table | Note) -> list[Agent]:
    """Returns the agents whose routines fetch its addresses, or those in the rows that come of them."""
    lists = lists_by_agent()
    if isinstance(subject, Table):
        return [agent for agent, one in lists.items() if one.column and one.table == subject.name]
    direct = [agent for agent, one in lists.items() if one.note == subject.title]
    tables = {lists[agent].table for agent in direct}
    return direct + [agent for agent, one in lists.items() if not one.owners and one.table in tables]


def sites_to_allow(subject: Table | Note) -> list[Site]:
    """Returns the sites that the owner added to the table or note, and that no rule covers yet."""
    if not (agents := readers_of(subject)):
        return []
    if isinstance(subject, Note):
        urls: Iterable[str] = filter(provenance.is_owners, sources_in(subject.body))
    else:
        urls = _typed_sites(subject, agents)
    return uncovered(map(host_of, urls), agents)


def _typed_sites(table: Table, agents: list[Agent]) -> Iterable[str]:
    columns = [named(table.columns, one.column) for agent, one in lists_by_agent().items() if agent in agents]
    typed = Cell.objects.filter(
        column__in=filter(None, columns), row__deleted=False, untrusted=False, change__author__is_owner=True
    )
    # One cell stands for its site, since reading an address takes a while.
    cells = map(as_text, typed.order_by("pk").values_list("value", flat=True).iterator())
    samples = {_SITE.findall(cell)[0]: cell for cell in cells}
    return filter(None, map(address_in, samples.values()))


def uncovered(hosts: Iterable[str], agents: list[Agent]) -> list[Site]:
    rules, sites = {agent: rules_for(agent.member) for agent in agents}, []
    for host in dict.fromkeys(hosts):
        verdicts = {a: decide(rules[a], Facts(a.member_id, WEB_FETCH, host)) for a in agents}
        # If the list's own reader is covered, the owner has decided about the site.
        if agents and verdicts[agents[0]].rule is None:
            sites.append(Site(host, [agent for agent in agents if verdicts[agent].rule is None]))
        if len(sites) == MAX_SITES:
            break
    return sites


@transaction.atomic
def allow_sites(*, sites: Iterable[Site]) -> None:
    """Writes a rule for each site, and lets through the fetches that were waiting for no other reason."""
    for site in sites:
        for agent in site.agents:
            add_rule(member=agent.member, action=WEB_FETCH, match=site.host, decision=Decision.ALLOW)
            for approval in inbox.pending().filter(
                member=agent.member, tool=WEB_FETCH.name, target=site.host, guard=""
            ):
                decisions.approve(approval=approval)


@transaction.atomic
def add_sources(*, note: Note, feeds: Iterable[Listed]) -> list[str]:
    """Adds the feeds that the note lacks, each under the heading of its folder. Returns their addresses."""
    note.refresh_from_db()
    listed, added, new = set(map(canonical, sources_in(note.body))), [], defaultdict(list)
    for feed in feeds:
        if canonical(feed.url) not in listed:
            listed.add(canonical(feed.url))
            added.append(feed.url)
            folders = tuple(filter(None, map(_without_addresses, feed.folders)))
            new[folders].append(f"- {feed.url} {_without_addresses(feed.title)}".rstrip())
    if added:
        by = by_owner(f"Added sources to {note}")
        replace_note(note=note, body=_filed(note.body, new), version=note.version, by=by)
    return added


def _without_addresses(name: str) -> str:
    """Returns a feed reader's name for something, less any address: in the note it would be the owner's."""
    return shorten(" ".join(word for word in name.split() if not BARE.search(word) and "//" not in word), 100)


def _filed(body: str, new: Mapping[tuple[str, ...], list[str]]) -> str:
    """Returns the note's text with more lines in these folders, and with the headings that it lacks."""
    lines = list(with_folders(body))
    for folders, more in new.items():
        depth = max(
            n for n in range(len(folders) + 1) if not n or any(at[:n] == folders[:n] for _, at in lines)
        )
        # Lines join their folder's own, and a new folder follows all that is in its parent.
        inside = (
            number
            for number, (line, at) in enumerate(lines, 1)
            if line.strip() and (at == folders if depth == len(folders) else at[:depth] == folders[:depth])
        )
        headings = [
            (line, folders[:n])
            for n in range(depth + 1, len(folders) + 1)
            for line in ("", f"{'#' * (n + 1)} {folders[n - 1]}")
        ]
        end = max(inside, default=0)
        lines[end:end] = [*headings, *((line, folders) for line in more)]
    return "".join(f"{line}\n" for line, _ in lines)


@transaction.atomic
def add_addresses(*, agent: Agent, text: str, target: str = "", allow: bool) -> None:
    """Puts what the owner pasted in the list that the agent's routine goes through."""
    urls = [url for line in text.splitlines() for url in addresses_on(line)]
    if not urls:
        raise Refused(f"“{shorten(text, 60)}” is not a web address. Paste one like https://example.com/page.")
    if not (kept := lists_by_agent().get(agent)) or not kept.owners:
        raise Refused(f"{agent} has no list of addresses.")
    if problem := problems(agent):
        raise Refused(f"{problem} Edit {agent} to put its routine right.")
    subject = find_note(kept.note) if kept.note else find_table(kept.table)
    if isinstance(subject, Note):
        add_sources(note=subject, feeds=map(Listed, urls))
    elif subject:
        _add_products(subject, kept, urls, target.strip())
    if allow and subject:
        readers = sorted(readers_of(subject), key=lambda reader: reader != agent)
        allow_sites(sites=uncovered(map(host_of, urls), readers))


def _add_products(table: Table, kept: SourceList, urls: list[str], target: str) -> None:
    """Adds a row for each address. One that is there already only gets the new target."""
    values: dict[str, Value] = {}
    if target and kept.target_column:
        if not (amount := amount_in(target)):
            raise Refused(f"“{shorten(target, 60)}” is not an amount. Write it like 290 or 1.299,00 €.")
        values[kept.target_column] = target if amount.sign else as_cell(amount.number)
    by, column = by_owner(f"Added to {table}"), named(table.columns, kept.column)
    for url in dict.fromkeys(urls):
        same = Cell.objects.filter(
            column=column, head=fold(url)[: Cell.HEAD], folded=fold(url), row__deleted=False
        )
        if cell := same.first():
            update_row(row=cell.row, values=values, version=cell.row.version, by=by)
        else:
            add_rows(table=table, rows=[{kept.column: url} | values], by=by)
