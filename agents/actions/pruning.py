"""Dropping the detail of old runs: their steps, fetched pages, settled approvals and prompts.

A run itself stays, with its trigger, outcome, figures and changes, so history and undo lose nothing.
"""

import time
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from agents.models import Agent, FetchedPage, Run, Step
from agents.models.runs import OPEN
from policies.models import Approval
from workspace import database

DEFAULT_DAYS = 45
# Whatever the clock says, and however long an agent has been idle.
KEPT_RUNS = 20
RUNS_AT_ONCE = 100
STEPS_AT_ONCE = 500
PAGES_AT_ONCE = 20
# SQLite's waiting writers look for their turn this often.
PAUSE_SECONDS = 0.1


def prune(*, before: datetime, pause: float = PAUSE_SECONDS) -> int:
    """Prunes the runs that ended before then, in short transactions, and returns how many there were."""
    count = 0
    for agent in Agent.objects.all():
        prunable = _prunable(agent, before)
        while ids := list(prunable.values_list("pk", flat=True)[:RUNS_AT_ONCE]):
            while _drop_some(ids):
                time.sleep(pause)
            with transaction.atomic():
                count += Run.objects.filter(pk__in=ids).update(
                    pruned=True, system_message="", first_message="", carried=None
                )
                database.repack(Run, ids)
    while count and database.give_back_space():
        time.sleep(pause)
    return count


def _prunable(agent: Agent, before: datetime) -> QuerySet[Run]:
    newest = list(agent.runs.order_by("-pk").values_list("pk", flat=True)[:KEPT_RUNS])
    unfinished = Step.objects.filter(run=OuterRef("pk"), status__in=(Step.Status.HELD, Step.Status.PENDING))
    going_on = Run.objects.filter(parent=OuterRef("pk"), status__in=OPEN)
    old = agent.runs.filter(pruned=False, ended_at__lt=before, pk__lt=min(newest, default=0))
    return old.filter(~Exists(unfinished), ~Exists(going_on)).order_by("ended_at")


@transaction.atomic
def _drop_some(run_ids: list[int]) -> bool:
    pages = FetchedPage.objects.filter(step__run__in=run_ids).values_list("pk", flat=True)
    if large := list(pages[:PAGES_AT_ONCE]):
        FetchedPage.objects.filter(pk__in=large).delete()
        return True
    found = dict(Step.objects.filter(run__in=run_ids).values_list("pk", "approval")[:STEPS_AT_ONCE])
    Step.objects.filter(pk__in=found).only("pk").delete()
    Approval.objects.filter(pk__in=filter(None, found.values())).delete()
    return bool(found)
