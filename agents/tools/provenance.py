"""Where an address came from: the owner, a page, or else a model."""

import re
from collections.abc import Collection, Iterable
from hashlib import blake2b
from itertools import islice
from urllib.parse import unquote, urlsplit

from django.db.models import Q

from agents.models import AddressCursor, KnownAddress, Run
from agents.web.address import addresses_in, host_of, normalise
from policies.facts import Origin
from workspace import bulk
from workspace.history import State
from workspace.models import Change
from workspace.text import fold

MAX_PER_PAGE = 5_000
# People leave out the scheme: `shop.example/prices`.
BARE = re.compile(r"(?<![\w@/.:=-])(?=(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w@-]))")
# An undo, and a call whose arguments the owner edited, are in the owner's name but may hold an agent's text.
_OWNERS = Q(author__is_owner=True, untrusted=False, step_id=None, changeset__undoes=None)


def origin_of(url: str, run: Run) -> Origin:
    digest = _digest(normalise(url))
    owners_trigger = run.chain is None and run.trusts_trigger
    if digest in _written("\n".join([run.agent.role, *run.earlier_words, run.trigger_text * owners_trigger])):
        return Origin.OWNER
    _read_history()
    [(origin,)] = bulk.select("SELECT MIN(origin) FROM agents_knownaddress WHERE digest = %s", digest)
    return Origin.COMPOSED if origin is None else Origin(origin)


def is_owners(url: str) -> bool:
    """Says whether the owner has typed or imported this address into the workspace."""
    _read_history()
    return KnownAddress.objects.filter(digest=_digest(normalise(url)), origin=Origin.OWNER.value).exists()


def learn_from_page(url: str, addresses: Iterable[str]) -> None:
    """Notes that the page at `url` held these addresses."""
    host = host_of(url)
    _learn(
        (_digest(normalise(address)), Origin.SAME_HOST if host_of(address) == host else Origin.OTHER_HOST)
        for address in islice(addresses, MAX_PER_PAGE)
    )


def without_echoes(addresses: Iterable[str], *, asked: str, run: Run) -> list[str]:
    """Returns them less those on another host that the request mentions: a search page repeats its query."""
    own, sent = host_of(asked), fold(unquote(urlsplit(asked)._replace(netloc="").geturl()))
    hosts = {address: host_of(address) for address in islice(addresses, MAX_PER_PAGE)}
    echoed = {host for host in hosts.values() if host != own and host in sent}
    if echoed and origin_of(asked, run) is Origin.OWNER:
        return list(hosts)
    return [address for address, host in hosts.items() if host not in echoed]


def _read_history() -> None:
    """Learns the addresses that the owner has typed or imported since the last time."""
    [(cursor, newest)] = bulk.select(
        "SELECT COALESCE((SELECT change_id FROM agents_addresscursor WHERE id = 1), 0), "
        "COALESCE((SELECT MAX(id) FROM workspace_change), 0)"
    )
    if newest <= cursor:
        return
    AddressCursor.objects.get_or_create(pk=1)
    changes = Change.objects.filter(_OWNERS, pk__gt=cursor, pk__lte=newest).iterator()
    _learn({(digest, Origin.OWNER) for change in changes for digest in _typed_in(change)})
    AddressCursor.objects.filter(pk=1, change_id__lt=newest).update(change_id=newest)


def _typed_in(change: Change) -> set[str]:
    """Returns the addresses that the owner's change brought into its record for the first time."""
    added = _held(change.after, but=change.untrusted_before if change.version == 1 else ())
    if added and change.version > 1:
        # Restoring, reverting, or editing around an address doesn't make it the owner's.
        record = Change.objects.filter(kind=change.kind, subject_id=change.subject_id)
        for earlier in record.filter(version__lt=change.version).values_list("after", flat=True).iterator():
            added -= _held(earlier)
            if not added:
                break
    return added and added - _held(change.before)


def _held(state: State, but: Collection[str] = ()) -> set[str]:
    texts = (value for key, value in (state or {}).items() if isinstance(value, str) and key not in but)
    return _written("\n".join(texts))


def _written(text: str) -> set[str]:
    return set(map(_digest, addresses_in(text) + addresses_in(BARE.sub("https://", text))))


def _digest(normalised: str) -> str:
    bare = normalised.partition("://")[2].removesuffix("/")
    return blake2b(bare.encode(), digest_size=16).hexdigest()


def _learn(addresses: Iterable[tuple[str, Origin]]) -> None:
    for batch in bulk.batches(addresses):
        values = (part for digest, origin in batch for part in (digest, origin.value))
        insert = (
            f"INSERT INTO agents_knownaddress (digest, origin) VALUES {', '.join(['(%s, %s)'] * len(batch))}"
        )
        bulk.execute(f"{insert} ON CONFLICT DO NOTHING", *values)
