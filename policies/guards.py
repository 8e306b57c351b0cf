"""The checks that turn an allow into an ask after untrusted text, a made-up value or a lost answer."""

from collections.abc import Sequence

from policies.facts import Facts, Origin, Verdict
from policies.models import Decision, Rule

COMPOSED = "composed"
OTHER_HOST = "other-host"
PICKED = "picked"
OVERWRITE = "overwrite"
WIDER_SCOPE = "wider-scope"
REMEMBER = "remember"
FINAL = "final"
MADE_UP = "made-up"
MAYBE_DONE = "maybe-done"
LIFTED_BY_NO_RULE = (MADE_UP, MAYBE_DONE)
LIFTED_BY_ANY_ADDRESS = (COMPOSED, PICKED)

_REASONS = {
    COMPOSED: "this address comes neither from you nor from a page, so it could carry your data to {target}",
    OTHER_HOST: "a page is sending it on to {target}, a site that no rule names",
    OVERWRITE: "it wants to overwrite something in “{target}”, which you didn't name for it",
    PICKED: "a model has picked so many links that its choices could spell out your data to {target}",
    WIDER_SCOPE: "it is handing work to “{target}”, who may use more than it may",
    REMEMBER: "a memory would carry that text into its later runs",
    FINAL: "this call could carry your data to {target}, or act on what that text says",
}


def check(facts: Facts, naming: Sequence[Rule]) -> Verdict | None:
    """Returns an ask if a guard holds this call. `naming` are the allow rules that name its target."""
    guard = _tripped(facts, naming) if facts.untrusted else None
    if facts.maybe_done:
        why = (
            f"This call was sent to {facts.target} before and no answer came, so it may be done already. "
            "Check that first: approving sends it again."
        )
        return Verdict(Decision.ASK, why, guard=MAYBE_DONE)
    if facts.made_up:
        why = f"“{facts.made_up}” is in nothing that this run has read or been told, so it may be made up."
        return Verdict(Decision.ASK, why, guard=MADE_UP)
    if guard is None:
        return None
    why = _REASONS[guard].format(target=facts.target)
    return Verdict(Decision.ASK, f"This run has read text from outside, and {why}.", guard=guard)


def _tripped(facts: Facts, naming: Sequence[Rule]) -> str | None:
    exempt = any(rule.any_address for rule in naming)
    if facts.origin is Origin.COMPOSED and not exempt:
        return COMPOSED
    if facts.picks_too_much and not exempt:
        return PICKED
    if facts.origin is Origin.OTHER_HOST and not naming:
        return OTHER_HOST
    # A rule for any tool may have been meant for reading.
    if any(rule.tool == facts.action.name for rule in naming):
        return None
    if facts.action.is_final:
        return FINAL
    if facts.overwrites_unnamed:
        return OVERWRITE
    if facts.widens_scope:
        return WIDER_SCOPE
    return REMEMBER if facts.action.reaches_later_runs else None
