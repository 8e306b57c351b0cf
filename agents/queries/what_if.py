"""What would happen if an agent made a call."""

from dataclasses import dataclass, replace

from agents.gate import execution
from agents.models import Agent, Run, Step
from agents.tools import web
from agents.tools.context import Context
from agents.tools.reads import Reads
from policies.decide import FETCH, decide
from policies.facts import Facts, Verdict
from policies.models import Decision
from policies.rules import rules_for
from policies.scopes import scope_of
from policies.wording import TOOLS, action_words
from workspace.errors import Refused
from workspace.text import names_in


@dataclass(frozen=True)
class Outcome:
    action: str
    verdict: Verdict
    problem: str = ""  # Why the call would fail although no rule denies it.
    guarded: Verdict | None = None  # The verdict once the run has read untrusted text, if that differs.


def what_if(*, agent: Agent, tool: str, name: str) -> Outcome:
    """`name` is the call's address, table, note or assignee. It is resolved as the tool resolves it."""
    if TOOLS[tool][1] and not name:
        raise Refused("Say which address, table, note or teammate you mean.")
    context = Context(Run(agent=agent), [], scope_of(agent.member), rules_for(agent.member), Reads([]))
    step = Step(tool=tool, args=dict.fromkeys(("url", "table", "title", "to"), name) | {"mode": "replace"})
    target = web.target(context, step) if tool == FETCH else execution.TOOLS[tool].target(context, step)
    if tool == FETCH and target.problem:
        raise Refused(target.problem)
    facts = Facts(agent.member_id, tool, target.key, target.former_keys, origin=target.origin)
    verdict = decide(context.rules, facts)
    action = action_words(tool, target.key)
    if verdict.decision == Decision.DENY:
        return Outcome(action, verdict)
    if tool not in agent.tools and not agent.routine:
        return Outcome(action, verdict, f"{agent} doesn't have this tool.")
    if target.problem:
        return Outcome(action, verdict, f"{agent} would be told: “{target.problem}”.")
    subject = target.overwrites
    unnamed = subject is not None and not (names_in(agent.role, subject.key) or context.scope.names(subject))
    guarded = decide(context.rules, replace(facts, untrusted=True, overwrites_unnamed=unnamed))
    return Outcome(action, verdict, guarded=guarded if guarded.guard else None)
