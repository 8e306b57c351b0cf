"""Actions and rules in the owner's words. Pure."""

from policies.facts import ANY_ACTION, Action
from policies.models import ANY, Decision, Rule

_MODALS = {Decision.ALLOW: "may", Decision.ASK: "must ask to", Decision.DENY: "may never"}


def action_words(action: Action, target: str = "") -> str:
    """Returns an action in the words that follow “may”, such as `read the table prices`."""
    if not target:
        return action.words
    return action.target_words.format(target) if action.target_words else f"{action.words} on {target}"


def rule_words(rule: Rule, action: Action) -> str:
    """Returns a rule that applies to this action as a sentence, without its full stop."""
    who = rule.member.name if rule.member else "Agents"
    what = action_words(ANY_ACTION if rule.tool == ANY else action, "" if rule.match == ANY else rule.match)
    return f"{who} {_MODALS[Decision(rule.decision)]} {what}"
