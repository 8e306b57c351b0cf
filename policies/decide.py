"""The decision function. It is pure: rules and facts in, a verdict and its reason out."""

from collections.abc import Sequence
from dataclasses import replace

from policies import guards
from policies.facts import Action, Facts, Verdict
from policies.models import ANY, Decision, Rule
from policies.patterns import NOTHING, Pattern, host_pattern, name_pattern, split_address
from policies.wording import action_words, rule_words

_STRICTNESS = {Decision.ALLOW: 0, Decision.ASK: 1, Decision.DENY: 2}
# No name or host holds a NUL, so only a pattern made of wildcards matches this.
_ARBITRARY = "\0" * 300


def pattern_of(rule: Rule, action: Action) -> Pattern:
    if action.targets != "site":
        return name_pattern(rule.match)
    if rule.decision == Decision.ALLOW and rule.match != ANY:
        # What was written for one page, or for notes such as `news*`, must open no site.
        host, path = split_address(rule.match)
        if path.strip("/*") or (rule.tool == ANY and "." not in host):
            return NOTHING
    return host_pattern(rule.match)


def decide(rules: Sequence[Rule], facts: Facts) -> Verdict:
    if facts.action.exempt:
        return Verdict(Decision.ALLOW, "A run may always end.")
    rules = _applying(rules, facts)
    if facts.asks_first:
        rules = [rule for rule in rules if rule.member_id or rule.decision != Decision.ALLOW]
        facts = replace(facts, action=replace(facts.action, default=Decision.ASK))
    verdict = _by_rules(rules, facts.action, facts.target)
    naming = [rule for rule in rules if rule.decision == Decision.ALLOW and _names(rule, facts)]
    for former in facts.former_targets:
        earlier = _by_rules(rules, facts.action, former)
        # Allowing the new name in so many words ends what was asked under the old one, but never a deny.
        settled = earlier.decision == Decision.ASK and verdict.rule in naming
        if _STRICTNESS[earlier.decision] > _STRICTNESS[verdict.decision] and not settled:
            verdict = Verdict(
                earlier.decision, f"It used to be called “{former}”. {earlier.reason}", earlier.rule
            )
    if facts.action.is_question and verdict.decision == Decision.ASK:
        return Verdict(Decision.ALLOW, "A question goes to you anyway.")
    guard = None if verdict.decision == Decision.DENY else guards.check(facts, naming)
    if guard and verdict.decision == Decision.ASK and not facts.maybe_done:
        # The owner must hear of the danger even where a rule would have asked anyway.
        return replace(guard, reason=f"{verdict.reason} {guard.reason}", rule=verdict.rule)
    return guard or verdict


def exceptions_to_asking(rules: Sequence[Rule], member_id: int, action: Action) -> list[str] | None:
    """Returns the allowed patterns, sorted, if the action asks for an arbitrary target. Otherwise None."""
    facts = Facts(member_id, action, action.only_target or _ARBITRARY, untrusted=action.is_final)
    if decide(rules, facts).decision != Decision.ASK:
        return None
    if action.only_target:
        return []
    allowed = {rule.match for rule in _applying(rules, facts) if rule.decision == Decision.ALLOW}
    return sorted(allowed - {ANY})


def _applying(rules: Sequence[Rule], facts: Facts) -> list[Rule]:
    return [
        rule
        for rule in rules
        if rule.member_id in (None, facts.member_id) and rule.tool in (ANY, facts.action.name)
    ]


def _names(rule: Rule, facts: Facts) -> bool:
    """Says whether the rule spells out this call's target or, for a tool with at most one, the tool."""
    pattern = pattern_of(rule, facts.action)
    by_target = facts.target and not facts.action.only_target
    return pattern.matches(facts.target) and (pattern.exact if by_target else rule.tool == facts.action.name)


def _by_rules(rules: Sequence[Rule], action: Action, target: str) -> Verdict:
    def rank(rule: Rule) -> tuple[bool | int, ...]:
        return (
            rule.decision == Decision.DENY,
            pattern_of(rule, action).literals,
            rule.tool != ANY,
            rule.member_id is not None,
            rule.granted,
            rule.decision == Decision.ASK,
        )

    if winner := max(
        (rule for rule in rules if pattern_of(rule, action).matches(target)), key=rank, default=None
    ):
        return Verdict(Decision(winner.decision), f"A rule says: {rule_words(winner, action)}.", winner)
    if action.default == Decision.ALLOW:
        return Verdict(Decision.ALLOW, "No rule restricts this.")
    what = f"fetching from {target}" if action.targets == "site" else f"it to {action_words(action, target)}"
    return Verdict(action.default, f"No rule allows {what} yet.")
