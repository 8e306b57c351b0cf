"""Deciding on a call: gathering its facts, and putting them to the rules and the guards."""

from dataclasses import dataclass, replace

from django.conf import settings

from agents.gate import corrections, link_choices, sending
from agents.models import Step
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.reads import note_key, table_key
from agents.tools.tool import TOOLS, Target, Tool
from agents.web.address import host_of
from agents.web.errors import Disallowed
from policies.decide import decide
from policies.facts import Facts, Origin, Verdict
from policies.models import Approval, Decision
from workspace.errors import Refused
from workspace.models import Note, Table

NEVER_TRIED = "A real run would make this call without asking you, and it can't be undone."


@dataclass
class Stopped(Disallowed):
    """A call that may not go on as it is: it is denied, or the owner must be asked."""

    facts: Facts
    verdict: Verdict

    @property
    def may_be_approved(self) -> bool:
        return self.verdict.decision == Decision.ASK


def admit(context: Context, step: Step) -> Facts:
    """Raises Stopped or Refused unless the step may run. An approved one is decided anew."""
    tool = TOOLS[step.tool]
    target = tool.target(context, step.args)
    bits, too_much = link_choices.weigh(context, step, target)
    made_up = corrections.made_up(context, step)
    facts = replace(facts_of(context, tool, target), picks_too_much=too_much, made_up=made_up)
    if tool.is_final:
        facts = replace(facts, maybe_done=sending.may_be_done(context, step))
    verdict = decide(context.setup.rules, facts)
    if verdict.decision == Decision.DENY:
        raise Stopped(facts, verdict)
    if step.approval and step.approval.status == Approval.Status.DENIED:
        raise Stopped(facts, Verdict(Decision.DENY, wire.DENIED_BY_OWNER))
    if tool.line and step.tool not in context.agent.tools and not context.run.routine:
        raise Refused("You no longer have this tool")
    if target.problem:
        raise Refused(target.problem)
    # The model hears of it first, and the owner is asked only if it insists.
    if made_up and not step.granted and not corrections.was_warned(context, made_up):
        raise Refused(corrections.warning(made_up))
    if tool.is_question and not step.approval:
        raise Stopped(facts, Verdict(Decision.ASK, f"{context.agent} has a question for you."))
    if verdict.decision == Decision.ASK and not step.granted:
        raise Stopped(facts, verdict)
    if tool.is_final and settings.THOLOS_IN_SANDBOX:
        raise Stopped(facts, Verdict(Decision.ASK, NEVER_TRIED))
    step.choice_bits = bits
    return facts


def admit_redirect(
    context: Context, step: Step, first: Facts, url: str, *, how: str = "redirects to"
) -> None:
    """Raises Stopped unless an admitted call may go on to this address. It needs no database."""
    if (host := host_of(url)) == first.target:
        return
    # Where the owner's own address leads is the site's choice, and nothing in it was up to the model.
    # What a model composed may travel on in the new address.
    origin = Origin.OTHER_HOST if first.origin is Origin.SAME_HOST else first.origin
    facts = replace(first, target=host, origin=origin)
    verdict = decide(context.setup.rules, facts)
    if verdict.decision == Decision.DENY or (verdict.decision == Decision.ASK and host not in step.granted):
        raise Stopped(facts, replace(verdict, reason=f"{first.target} {how} {host}. {verdict.reason}"))


def facts_of(context: Context, tool: Tool, target: Target) -> Facts:
    return Facts(
        member_id=context.agent.member_id,
        action=tool,
        target=target.key,
        former_targets=target.former_keys,
        untrusted=context.run.untrusted,
        origin=target.origin,
        overwrites_unnamed=target.overwrites is not None and not _expected(context, target.overwrites),
        widens_scope=target.widens_scope,
        asks_first=context.agent.member.is_client and not tool.reads,
    )


def _expected(context: Context, subject: Table | Note) -> bool:
    """Says whether the run was headed for this table or note before untrusted text could have steered it."""
    key = (table_key if isinstance(subject, Table) else note_key)(subject.pk)
    return (
        bool(context.run.routine)  # It writes only where the owner's settings say.
        or context.owner_named(subject.key)
        or context.scope.names(subject)
        or any(key in step.seen and TOOLS[step.tool].reads and not step.untrusted for step in context.steps)
    )
