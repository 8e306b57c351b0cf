"""Reading and writing rules."""

import re
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet

from policies import guards
from policies.coverage import names_covered
from policies.decide import pattern_of
from policies.facts import Action
from policies.models import ANY, Approval, Decision, Rule
from policies.patterns import escape, host_pattern, name_pattern, split_address
from workspace import clock
from workspace.errors import Refused
from workspace.models import Member
from workspace.text import checked_text, one_line

MAX_MATCH = 500
_HOST = re.compile(r"[\w*-]+(?:\.[\w*-]+)+")
_ADDRESS = re.compile(rf"[a-z*]+://|{_HOST.pattern}(?::\d+)?/", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+(?:and|or|&|\+|/)\s+", re.IGNORECASE)


def rules_for(member: Member) -> list[Rule]:
    """Returns the rules that are in force for a member."""
    return list(in_force().filter(Q(member=member) | Q(member=None)))


def in_force() -> QuerySet[Rule]:
    return Rule.objects.filter(Q(expires_at=None) | Q(expires_at__gt=clock.now())).select_related("member")


def checked_match(action: Action, match: str) -> str:
    """Returns a rule's target as it will be stored, or refuses it."""
    match = checked_text(one_line(match), "A rule's target", MAX_MATCH) or ANY
    if match != ANY and not action.target_words:
        raise Refused("This tool has no target, so only * can match.")
    if action.only_target and not name_pattern(match).matches(action.only_target):
        raise Refused("A rule covers every call of this tool, whatever its arguments. Leave the target as *.")
    is_site = action.targets == "site" or (action.name == ANY and _ADDRESS.match(match))
    if not is_site or (action.name == ANY and names_covered(action, match)):
        _refuse_list(action, match)
        return match
    host, path = split_address(match)
    if path.strip("/*"):
        raise Refused(f"A rule covers a whole site, not one page. Use {host} as its target.")
    if not host_pattern(host).glob or re.search("[ ,;|]", match):
        raise Refused(f"“{match}” is not one site. Use a target such as example.com or *.example.com.")
    return host


def _refuse_list(action: Action, match: str) -> None:
    parts = _SEPARATOR.split(match)
    if len(parts) > 1 and not names_covered(action, match):
        sites = action.name == ANY and any(map(_HOST.fullmatch, parts))
        if sites or any(names_covered(action, part) for part in parts if part.strip("*")):
            raise Refused(f"A rule has one target, so “{match}” would cover nothing. Write a rule for each.")


def add_rule(
    *,
    member: Member | None,
    action: Action,
    match: str,
    decision: Decision,
    any_address: bool = False,
    until: datetime | None = None,
    granted: bool = False,
) -> tuple[Rule, bool]:
    """Saves a rule unless it exists already. Returns the rule, and whether it is new."""
    fields = {
        "member": member,
        "tool": action.name,
        "match": checked_match(action, match),
        "decision": decision,
    }
    if existing := Rule.objects.filter(expires_at=until, **fields).first():
        return existing, False
    return Rule.objects.create(any_address=any_address, expires_at=until, granted=granted, **fields), True


@transaction.atomic
def always_allow(*, approval: Approval, action: Action, until: datetime | None = None) -> Rule:
    """Saves the narrowest rule that ends the question that `approval` asked, for good or until a time."""
    rule = Rule(
        member=approval.member,
        tool=approval.tool,
        match=escape(approval.target) or ANY,
        decision=Decision.ALLOW,
        any_address=approval.guard in guards.LIFTED_BY_ANY_ADDRESS,
        expires_at=until,
        granted=True,
    )
    if until is None:
        for equal in Rule.objects.filter(member=rule.member, tool=rule.tool).exclude(decision=Decision.DENY):
            if pattern_of(equal, action) == pattern_of(rule, action):
                rule.any_address |= equal.any_address and equal.expires_at is None
                equal.delete()
    rule.save()
    return rule
