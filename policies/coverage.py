"""What a rule's target covers today."""

import re

from django.db.models import QuerySet

from policies.decide import pattern_of
from policies.facts import Action, TargetKind
from policies.models import ANY, Rule
from policies.patterns import name_pattern, split_address
from workspace.members import OWNER_KEYS
from workspace.models import Member, Note, Table

SHOWN = 8
_FETCHING = Action(name="", words="", targets="site")

Names = list[tuple[TargetKind, str, list[str]]]
"""The kind, the name and the keys, former ones too, of all that a rule could name."""


def all_names() -> Names:
    records: dict[TargetKind, QuerySet[Table | Note | Member, tuple[str, str, list[str]]]] = {
        "table": Table.live.values_list("name", "key", "former_keys"),
        "note": Note.live.values_list("title", "key", "former_keys"),
        "member": Member.live.filter(is_owner=False).values_list("name", "key", "former_keys"),
    }
    names = [(kind, name, [key, *former]) for kind, rows in records.items() for name, key, former in rows]
    return [*names, ("member", "", list(OWNER_KEYS))]


def names_covered(action: Action, match: str, names: Names | None = None) -> list[str]:
    """Returns the tables, notes and members that the target covers, in words such as `the table prices`."""
    pattern = name_pattern(match)
    return [
        f"the {'agent' if kind == 'member' else kind} {name}" if name else "you"
        for kind, name, keys in names or all_names()
        if (action.name == ANY or action.targets == kind) and any(map(pattern.matches, keys))
    ]


def coverage(rule: Rule, action: Action, names: Names | None = None) -> str:
    """Returns what the rule covers, in words, or "" if that is nothing."""
    if rule.match == ANY:
        return "every call" if action.name == ANY else "every call of this tool"
    if action.only_target:
        return "every call of this tool" if pattern_of(rule, action).matches(action.only_target) else ""
    if action.targets is None and action.name != ANY:
        return f"whatever is called {rule.match}"
    covered = names_covered(action, rule.match, names)
    host, pattern = split_address(rule.match)[0], pattern_of(rule, _FETCHING)
    may_be_site = action.targets == "site" or (action.name == ANY and "." in host and " " not in host)
    is_whole = not pattern.exact or re.search("[.:。]|^localhost$", host)
    if may_be_site and is_whole and pattern.literals:
        covered.append(f"every page of {host}" if pattern.exact else f"every page of each site like {host}")
    more = f" and {len(covered) - SHOWN:,} more" if len(covered) > SHOWN else ""
    return ", ".join(covered[:SHOWN]) + more
