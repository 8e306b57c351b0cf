"""What would happen if an agent made a call."""

from dataclasses import dataclass, replace

from agents.gate.decision import facts_of
from agents.models import Agent, Run
from agents.queries.wording import action_words
from agents.routines.setup import source_lists
from agents.tools.context import Context
from agents.tools.tool import Tool
from policies.decide import decide
from policies.facts import Verdict
from policies.models import Decision
from workspace.errors import Refused
from workspace.models import Changeset


@dataclass(frozen=True)
class Outcome:
    action: str
    verdict: Verdict
    problem: str = ""  # Why the call would fail although no rule denies it.
    guarded: Verdict | None = None  # The verdict once the run has read untrusted text, if that differs.


def what_if(*, agent: Agent, tool: Tool, name: str) -> Outcome:
    """Decides on a call whose address, table, note or assignee is `name`, as the gate would."""
    if tool.target_words and not tool.only_target and not name:
        raise Refused("Say which address, table, note or teammate you mean.")
    context = Context(Run(agent=agent, changeset=Changeset()), source_lists)
    args = {key: schema.get("enum", [name])[0] for key, schema in tool.schema()["properties"].items()}
    target = tool.target(context, args)
    if target.problem and not target.key:
        raise Refused(target.problem)
    facts = facts_of(context, tool, target)
    # Its server's words are in the prompt, so a run that has such a tool is untrusted from its start.
    facts = replace(facts, untrusted=tool.is_final)
    verdict, action = decide(context.setup.rules, facts), action_words(tool.name, target.key)
    if verdict.decision == Decision.DENY:
        return Outcome(action, verdict)
    if tool.name not in agent.tools and not agent.routine:
        return Outcome(action, verdict, f"{agent} doesn't have this tool.")
    if target.problem:
        return Outcome(action, verdict, f"{agent} would be told: “{target.problem}”.")
    guarded = decide(context.setup.rules, replace(facts, untrusted=True))
    return Outcome(action, verdict, guarded=guarded if guarded.guard != verdict.guard else None)
