"""Adding to the lists that routines fetch from, and allowing their sites."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction

from agents.actions import decisions
from agents.models import Agent
from agents.queries import inbox
from agents.routines.addresses import address_in, addresses_on, sources_in
from agents.routines.fields import named
from agents.routines.forms import Settings
from agents.routines.item_identity import canonical
from agents.routines.price_targets import amount_in, as_cell
from agents.routines.setup import problems, settings_of
from agents.tools import provenance
from agents.tools.provenance import BARE
from agents.web.address import host_of
from policies.decide import FETCH, decide
from policies.facts import Facts
from policies.models import Decision
from policies.rules import add_rule, rules_for
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Cell, Note, Table, Value
from workspace.notes import append_note, find_note
from workspace.rows import add_rows, as_text, update_row
from workspace.tables import find_table
from workspace.text import fold, shorten

MAX_SITES = 500
_SITE = re.compile(r"(?:[^/]*//)?[^/?]*")


@dataclass(frozen=True)
class Site:
    host: str
    agents: list[Agent]  # Those that would have to ask.


def readers_of(subject: Table | Note) -> list[Agent]:
    """The agents whose routines fetch the addresses in it, the one that goes through the list first."""
    agents = [
        (agent, settings_of(agent)) for agent in Agent.live.filter(routine__in=("gather", "watch", "fill"))
    ]
    agents.sort(key=lambda pair: pair[0].routine == "fill")
    if isinstance(subject, Table):
        fetching = (pair for pair in agents if pair[0].routine != "gather" and pair[1]["url_column"])
        return [agent for agent, settings in fetching if settings["table"] == subject.name]
    gathering = [(agent, settings) for agent, settings in agents if settings.get("sources") == subject.title]
    tables = {settings["table"] for _, settings in gathering}
    filling = [a for a, s in agents if a.routine == "fill" and s["url_column"] and s["table"] in tables]
    return [agent for agent, _ in gathering] + filling


def sites_to_allow(subject: Table | Note) -> list[Site]:
    """Those that the owner added there, and no rule covers yet."""
    if not (agents := readers_of(subject)):
        return []
    if isinstance(subject, Note):
        urls: Iterable[str] = filter(provenance.is_owners, sources_in(subject.body))
    else:
        urls = _typed_sites(subject, agents)
    return uncovered(map(host_of, urls), agents)


def _typed_sites(table: Table, agents: list[Agent]) -> Iterable[str]:
    columns = [named(table.columns, settings_of(agent)["url_column"]) for agent in agents]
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
        verdicts = {a: decide(rules[a], Facts(a.member_id, FETCH, host)) for a in agents}
        # If the list's own reader is covered, the owner has decided about the site.
        if agents and verdicts[agents[0]].rule is None:
            sites.append(Site(host, [agent for agent in agents if verdicts[agent].rule is None]))
        if len(sites) == MAX_SITES:
            break
    return sites


@transaction.atomic
def allow_sites(*, sites: Iterable[Site]) -> None:
    """Write a rule for each, and let through the fetches that were waiting for no other reason."""
    for site in sites:
        for agent in site.agents:
            add_rule(member=agent.member, tool=FETCH, match=site.host, decision=Decision.ALLOW)
            for approval in inbox.pending().filter(
                member=agent.member, tool=FETCH, target=site.host, guard=""
            ):
                decisions.approve(approval=approval)


def add_sources(*, note: Note, feeds: Mapping[str, str]) -> list[str]:
    """Append those that it doesn't list yet, and return them. `feeds` has a title, or none, by address."""
    listed, new = set(map(canonical, sources_in(note.body))), {}
    for url, title in feeds.items():
        if canonical(url) not in listed:
            listed.add(canonical(url))
            # A title comes from the feed, and must not bring in an address of its own.
            new[url] = "" if BARE.search(title) or "//" in title else shorten(title, 100)
    if new:
        text = "".join(f"- {url} {title}".rstrip() + "\n" for url, title in new.items())
        append_note(note=note, text=text, by=by_owner(f"Added sources to {note}"))
    return list(new)


@transaction.atomic
def add_addresses(*, agent: Agent, text: str, target: str = "", allow: bool) -> None:
    """Put what the owner pasted in the list of a gather or a watch."""
    urls = [url for line in text.splitlines() for url in addresses_on(line)]
    if not urls:
        raise Refused(f"“{shorten(text, 60)}” is not a web address. Paste one like https://example.com/page.")
    if agent.routine not in ("gather", "watch"):
        raise Refused(f"{agent} has no list of addresses.")
    settings = settings_of(agent)
    if problem := problems(agent):
        raise Refused(f"{problem} Edit {agent} to put its routine right.")
    subject = find_note(settings["sources"]) if agent.routine == "gather" else find_table(settings["table"])
    if isinstance(subject, Note):
        add_sources(note=subject, feeds=dict.fromkeys(urls, ""))
    elif subject:
        _add_products(subject, settings, urls, target.strip())
    if allow and subject:
        readers = sorted(readers_of(subject), key=lambda reader: reader != agent)
        allow_sites(sites=uncovered(map(host_of, urls), readers))


def _add_products(table: Table, settings: Settings, urls: list[str], target: str) -> None:
    """One that is there already only gets the new target."""
    values: dict[str, Value] = {}
    if target and settings["target_column"]:
        if not (amount := amount_in(target)):
            raise Refused(f"“{shorten(target, 60)}” is not an amount. Write it like 290 or 1.299,00 €.")
        values[settings["target_column"]] = target if amount.sign else as_cell(amount.number)
    by, column = by_owner(f"Added to {table}"), named(table.columns, settings["url_column"])
    for url in dict.fromkeys(urls):
        same = Cell.objects.filter(
            column=column, head=fold(url)[: Cell.HEAD], folded=fold(url), row__deleted=False
        )
        if cell := same.first():
            update_row(row=cell.row, values=values, version=cell.row.version, by=by)
        else:
            add_rows(table=table, rows=[{settings["url_column"]: url} | values], by=by)
