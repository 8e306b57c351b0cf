"""What the owner does to put a watch right: accepting a page, moving it, saying what to read or ignore."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction

from agents.queries.watches import Watched
from agents.routines import rechecks
from agents.routines.addresses import address_in
from agents.routines.watch.line_patterns import MAX_PATTERN
from agents.routines.watch.memory import Ignored
from agents.routines.watch.price_checks import typed_prices
from agents.tools.site_headers import owners_fetcher
from agents.tools.web import WEB_FETCH
from agents.web.address import host_of
from agents.web.browser.rendering import Need, read_rendered
from agents.web.errors import Disallowed
from agents.web.identity import Identity
from agents.web.page import Page
from agents.web.selection import check_selector
from policies.decide import decide
from policies.facts import Facts
from policies.models import Access, Decision
from policies.rules import rules_for
from policies.scopes import scope_of
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.members import owner
from workspace.models import Cell, Changeset, Member, named
from workspace.rows import update_row
from workspace.tables import add_column
from workspace.text import checked_text, fold, shorten

MAX_PATTERNS = 100


def check_now(*, watches: Sequence[Watched]) -> None:
    for agent in dict.fromkeys(one.watcher.agent for one in watches):
        rechecks.check_now(agent=agent, keys=[one.key for one in watches if one.watcher.agent == agent])


@transaction.atomic
def accept(*, watches: Sequence[Watched]) -> None:
    """Takes each page for what it has become, and its price for what it says."""
    if not (doubted := [one for one in watches if one.can_accept]):
        raise Refused("There is nothing left to accept.")
    for watched in doubted:
        row, stranger = watched.row, watched.health.stranger
        if stranger and not (stranger.guise or stranger.is_withdrawn) and (values := _without_name(watched)):
            update_row(row=row, values=values, version=row.version, by=by_owner("Accepted a changed page"))
        _start_afresh(watched, stranger)
    check_now(watches=doubted)


def _start_afresh(watched: Watched, identity: Identity | None = None) -> None:
    """Has the next check believe whatever price it reads, if the page is about what it was or `identity`."""
    watcher, pk, health = watched.watcher, watched.row.pk, watched.health
    column = named(watcher.table.columns, watcher.settings.price_column)
    typed = typed_prices([pk], column.pk if column else 0).get(pk, (0,))[0]
    health = replace(health, identity=identity or health.identity, price=None, typed=typed, is_plain=False)
    watcher.state.put(f"health:{pk}", health)


def _without_name(watched: Watched) -> dict[str, str]:
    """Returns the values that empty a name taken from the page, so that the next check takes the new one."""
    name = watched.watcher.settings.name_column
    column = named(watched.watcher.table.columns, name)
    taken = Cell.objects.filter(row=watched.row, change__author__is_owner=False)
    return {name: ""} if column and taken.filter(column=column).exists() else {}


@transaction.atomic
def change_address(*, watched: Watched, address: str) -> Changeset:
    if not address_in(address):
        raise Refused(f"“{shorten(address, 60)}” is not a web address. Paste one like https://example.com/a.")
    row, by = watched.row, by_owner(f"Changed an address in {watched.watcher.table}")
    values = _without_name(watched) | {watched.watcher.settings.url_column: address.strip()}
    update_row(row=row, values=values, version=row.version, by=by)
    check_now(watches=[watched])
    return by.changeset


@transaction.atomic
def set_selector(*, watches: Sequence[Watched], what: str) -> Changeset:
    """Has one watcher read this part of each row's page from now on or, with "", the page as usual."""
    if not watches:
        raise Refused("Every other row of that site has a selector already.")
    if what := what.strip():
        check_selector(what)
    by = by_owner(f"Chose what to read in {watches[0].watcher.table}")
    column = _select_column(watches[0], by)
    for watched in watches:
        row = watched.row
        row.table = watched.watcher.table
        update_row(row=row, values={column: what}, version=row.version, by=by)
        watched.watcher.state.put(f"lesson:{row.pk}", None)
        _start_afresh(watched)
    check_now(watches=watches)
    return by.changeset


def _select_column(watched: Watched, by: Writer) -> str:
    """Returns the name of the column for selectors. It is made, and put in the agent's scope, if need be."""
    agent, table = watched.watcher.agent, watched.watcher.table
    if not (name := watched.watcher.settings.select_column):
        raise Refused(f"{agent} has no column with the part to read. Edit {agent} to name one.")
    column = named(table.columns, name) or add_column(table=table, name=name, version=table.version, by=by)
    table.refresh_from_db()
    if column not in scope_of(agent.member).columns(table):
        Access.objects.create(
            member=agent.member, kind=Access.Kind.TABLE, name=table.name, columns=[column.name]
        )
    return column.name


def ignore(*, watched: Watched, pattern: str) -> None:
    pattern = checked_text(fold(pattern), "A pattern", MAX_PATTERN + 2)
    if not pattern.strip("* "):
        raise Refused("Type some words of the lines to ignore.")
    if len(watched.ignored) >= MAX_PATTERNS:
        raise Refused(f"A row ignores at most {MAX_PATTERNS} patterns. Select the part that matters instead.")
    _set_ignored(watched, [*watched.ignored, pattern])


def stop_ignoring(*, watched: Watched, pattern: str) -> None:
    _set_ignored(watched, [one for one in watched.ignored if one != pattern])


def _set_ignored(watched: Watched, patterns: list[str]) -> None:
    ignored = Ignored(patterns=list(dict.fromkeys(patterns))) if patterns else None
    watched.watcher.state.put(f"ignored:{watched.row.pk}", ignored)


def fetch_page(watched: Watched, part: str = "") -> Page:
    """Returns the row's page as it is now. The owner asked for it, so only a rule that denies it applies."""
    return owners_look(watched.url, watched.watcher.agent.member, Need(price=watched.is_price, part=part))


def owners_look(address: str, member: Member | None = None, need: Need | None = None) -> Page:
    """Returns the page at an address of the owner's, unless a rule for `member` or for all denies it."""
    member = member or owner()
    rules = rules_for(member)

    def check(url: str) -> None:
        if decide(rules, Facts(member.pk, WEB_FETCH, host_of(url))).decision == Decision.DENY:
            raise Refused(f"A rule keeps {member} from fetching pages from {host_of(url)}.")

    def check_request(url: str) -> None:
        decision = decide(rules, Facts(member.pk, WEB_FETCH, host_of(url))).decision
        if decision != Decision.ALLOW and host_of(url) != host_of(document.url):
            raise Disallowed

    check(address)
    fetcher = owners_fetcher()
    document = fetcher.fetch(address, check=check)
    try:
        return read_rendered(document, fetcher, check_request, need or Need(), lambda document, page: page)
    except Disallowed as error:
        raise Refused("The page's script goes on to a site that no rule allows.") from error
