"""The checks that turn an allow into an ask once a run has read untrusted text."""

from collections.abc import Sequence

from policies.facts import Facts, Origin, Verdict
from policies.models import Decision, Rule

COMPOSED = "composed"
OTHER_HOST = "other-host"
OVERWRITE = "overwrite"
REMEMBER = "remember"

_REASONS = {
    COMPOSED: "this address comes neither from you nor from a page, so it could carry your data to {target}",
    OTHER_HOST: "a page is sending it on to {target}, a site that no rule names",
    OVERWRITE: "it wants to overwrite something in “{target}”, which you didn't name for it",
    REMEMBER: "a memory would carry that text into its later runs",
}


def check(facts: Facts, naming: Sequence[Rule]) -> Verdict | None:
    """Returns an ask if a guard holds this call. `naming` are the allow rules that name its target."""
    guard = _tripped(facts, naming) if facts.untrusted else None
    if guard is None:
        return None
    why = _REASONS[guard].format(target=facts.target)
    return Verdict(Decision.ASK, f"This run has read text from outside, and {why}.", guard=guard)


def _tripped(facts: Facts, naming: Sequence[Rule]) -> str | None:
    if facts.origin is Origin.COMPOSED and not any(rule.any_address for rule in naming):
        return COMPOSED
    if naming:
        return None
    if facts.origin is Origin.OTHER_HOST:
        return OTHER_HOST
    if facts.overwrites_unnamed:
        return OVERWRITE
    return REMEMBER if facts.action.reaches_later_runs else None
