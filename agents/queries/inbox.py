"""What waits for the owner: approvals and what their calls would do, questions, tasks and failed runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from agents.models import Run
from agents.queries import timeline
from agents.queries.wording import rule_words
from agents.tools.tool import TOOLS, Preview, action_named, call_words
from policies.decide import decide
from policies.facts import Facts
from policies.guards import LIFTED_BY_NO_RULE
from policies.models import Approval, Decision
from policies.rules import in_force
from workspace.errors import Refused
from workspace.models import Task

MAX_LISTED = 50
MAX_FAILED = 500


@dataclass(frozen=True)
class Failure:
    """The latest of an agent's runs that failed for one reason."""

    run: Run
    times: int


@dataclass(frozen=True)
class Held:
    approval: Approval
    preview: Preview

    @property
    def may_be_allowed(self) -> bool:
        """Says whether a rule could end this question."""
        return not self.preview.denied and self.approval.guard not in LIFTED_BY_NO_RULE


def my_tasks() -> QuerySet[Task]:
    return Task.live.filter(assignee__is_owner=True, status=Task.Status.TODO).order_by("-pk")


def still_failed() -> QuerySet[Run]:
    """Returns the failed runs not yet made good by the owner, a later run or the task's end."""
    later = Run.objects.filter(pk__gt=OuterRef("pk"))
    recovered = later.filter(agent=OuterRef("agent"), trigger=Run.Trigger.SCHEDULE, status=Run.Status.DONE)
    newest = timeline.with_status(Run.objects.order_by("-pk"), Run.Status.FAILED)[:MAX_FAILED]
    return (
        Run.objects.filter(pk__in=newest.values("pk"), dismissal=None, agent__member__deleted=False)
        .filter(Q(task=None) | Q(task__status=Task.Status.TODO, task__deleted=False))
        .exclude(Exists(later.filter(task=OuterRef("task"))))
        .exclude(Exists(recovered), trigger=Run.Trigger.SCHEDULE)
    )


def _reasons() -> QuerySet[Any, Any]:
    return still_failed().values("agent", "task", "error").annotate(latest=Max("pk"), times=Count("pk"))


def failures() -> list[Failure]:
    times = {one["latest"]: one["times"] for one in _reasons().order_by("-latest")[:MAX_LISTED]}
    return [Failure(run, times[run.pk]) for run in timeline.listed().filter(pk__in=times)]


def count() -> int:
    return pending().count() + my_tasks().count() + _reasons().count()


def can_retry(run: Run) -> bool:
    ended_early = run.status in (Run.Status.FAILED, Run.Status.STOPPED)
    is_own = run.trigger not in (Run.Trigger.DECISION, Run.Trigger.CLIENT)
    return ended_early and is_own and not run.agent.member.deleted


def pending() -> QuerySet[Approval]:
    """Returns the approvals and questions that wait for the owner, oldest first."""
    return Approval.objects.filter(status=Approval.Status.PENDING).select_related("member", "step__run")


def previews(approvals: Sequence[Approval]) -> list[Held]:
    found = {one: Preview(lead=f"It will {call_words(one.tool, one.args)}.") for one in approvals}
    for tool in map(TOOLS.get, {one.tool for one in approvals}):
        if tool and tool.previews and (own := [one for one in approvals if one.tool == tool.name]):
            found.update(zip(own, tool.previews(own), strict=True))
    rules = list(in_force().filter(decision=Decision.DENY)) if approvals else []
    for one in approvals:
        if rule := decide(rules, Facts(one.member_id, action_named(one.tool), one.target)).rule:
            found[one] = replace(found[one], futile=f"a rule now says “{rule_words(rule)}”", denied=True)
    return [Held(approval, preview) for approval, preview in found.items()]


def find_approval(pk: int) -> Approval:
    if approval := Approval.objects.filter(pk=pk).select_related("member").first():
        return approval
    raise Refused(f"There is no approval or question number {pk}.")
