"""How much a model can tell a site by which of its links it follows, and the budget for that.

A page that offers a link for each letter learns a word from the requests alone. A choice among N addresses
tells at most log2(N) bits.
"""

from math import log2

from django.db.models import Max, Q, Sum

from agents.models import KnownAddress, Run, Step
from agents.runs.options import Options
from agents.step_format.parsing import texts_in
from agents.tools.context import Context
from agents.tools.results import split_part
from agents.tools.tool import TOOLS, Target, WorkspaceTool
from agents.web.address import addresses_in, normalise
from policies.facts import Origin
from workspace.models import Cell, Memory

# For a chain of runs, in bits. A letter is about five.
BUDGET = 16
BUDGET_WITHOUT_DATA = 48  # While the model has seen only its role, the message and the names in its prompt.


def weigh(context: Context, step: Step, target: Target) -> tuple[float, bool]:
    """Returns the bits that the call's address could tell, and whether that is more than is left."""
    run = context.run
    if not target.address or not run.untrusted:
        return 0, False
    if run.routine:
        return 0, target.origin is not Origin.OWNER and _picked_by_a_model(Options.of(step).row)
    if not (bits := _bits(context, step, target)):
        return 0, False
    first = run.chain or run.pk
    steps = Step.objects.filter(run__in=Run.objects.filter(Q(chain=first) | Q(pk=first))).exclude(pk=step.pk)
    spent = steps.aggregate(bits=Sum("choice_bits", default=0.0))["bits"]
    return bits, spent + bits > (BUDGET if _has_owners_data(context) else BUDGET_WITHOUT_DATA)


def _bits(context: Context, step: Step, target: Target) -> float:
    done = (one for one in context.steps if one.tool == step.tool and one.status == Step.Status.DONE)
    fetched = [normalise(split_part(one.args["url"])[0]) for one in done]
    if fetched[-1:] == [target.address] or (target.origin is Origin.OWNER and target.address not in fetched):
        return 0
    texts = texts_in([*context.told(), *(one.result for one in context.steps)])
    shown = set(addresses_in("\n".join(texts)))
    if target.address in shown or target.origin is Origin.OWNER:
        return log2(max(2, len(shown)))
    # A page can hold thousands of links that the model isn't shown, and tell it their pattern.
    return log2(max(2, len(shown), KnownAddress.objects.aggregate(count=Max("pk", default=0))["count"]))


def _has_owners_data(context: Context) -> bool:
    """Says whether the model may have seen a row, a note, a memory, any answer or another run's words."""
    used = any(isinstance(TOOLS.get(one.tool), WorkspaceTool) and one.result for one in context.steps)
    used = used or any(one.sent for one in context.steps)
    follows = context.run.chain or context.run.carried is not None
    return used or bool(follows) or Memory.live.filter(member=context.agent.member_id).exists()


def _picked_by_a_model(row: int) -> bool:
    """Says whether an untrusted run that a model drove wrote to the row, and so chose a routine's fetch."""
    return Cell.objects.filter(row=row, untrusted=True, change__changeset__run__routine="").exists()
