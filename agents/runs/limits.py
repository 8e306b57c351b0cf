"""Stopping runaway agents. Each check tells the owner, with one task, when its limit is hit."""

from datetime import datetime, time, timedelta, tzinfo

from django.db import transaction
from django.db.models import Count, Q, Sum

from agents.models import Limits, Run
from agents.runs import lifecycle
from agents.runs.lifecycle import RunFailed
from policies.models import Approval
from workspace import clock
from workspace.board import create_task
from workspace.history import Writer
from workspace.members import owner
from workspace.models import Changeset, Task

HINT = "If that was meant to happen, raise the limit in the admin, under Limits."
RESTING = "It has reached its limit for today."
TOO_MANY_APPROVALS = "Too many approvals are already waiting for the owner"


class RestsUntil(Exception):
    def __init__(self, moment: datetime) -> None:
        self.moment = moment


def current() -> Limits:
    return Limits.objects.filter(pk=1).first() or Limits(pk=1)


@transaction.atomic
def save_limits(*, limits: Limits) -> None:
    """Saves the limits, and has the runs that were resting until tomorrow weighed again."""
    limits.save()
    for pk in Run.objects.filter(status=Run.Status.WAITING, notice=RESTING).values_list("pk", flat=True):
        Run.objects.filter(pk=pk, status=Run.Status.WAITING).update(due_at=clock.now())
        lifecycle.wake(pk)


def stops_handoff(run: Run) -> bool:
    limits = current()
    if run.depth >= limits.handoff_depth:
        how = f"The work had been handed on {run.depth} times in a row."
    elif _chain_has(run, Run.Trigger.TASK, limits.chain_handoffs):
        how = f"The work had been handed over {limits.chain_handoffs} times in all."
    else:
        return False
    _tell_of_chain(run, "handoffs", how)
    return True


def stops_follow_up(run: Run) -> bool:
    most = current().chain_follow_ups
    if not _chain_has(run, Run.Trigger.FOLLOW_UP, most):
        return False
    _tell_of_chain(run, "follow-ups", f"The same work had been put off {most} times.")
    return True


def stops_approval(run: Run) -> bool:
    most = current().pending_approvals
    if Approval.objects.filter(member=run.agent.member_id, status=Approval.Status.PENDING).count() < most:
        return False
    _tell(
        run,
        f"{run.agent} has too many approvals waiting",
        f"It raises no more until some of the {most} are decided.",
    )
    return True


def check_run(run: Run, limits: Limits, *, writes: int, zone: tzinfo) -> None:
    """Raises RunFailed if the run may pick no more steps, or RestsUntil to keep its work for tomorrow."""
    most = limits.routine_writes if run.routine else limits.model_writes
    if writes > most:
        fate = "may write no more" if run.client else "was ended"
        _tell(run, f"{run.agent} wrote too much in one run", f"Run {run.pk} {fate}, and can be undone.")
        raise RunFailed(f"It made more than {most:,} writes.")
    if _is_owners(run):
        return
    midnight = datetime.combine(clock.now().astimezone(zone).date(), time(), zone)
    ended = Run.objects.filter(agent=run.agent_id, ended_at__range=(midnight, clock.now()))
    count, seconds = ended.aggregate(count=Count("pk"), seconds=Sum("model_seconds", default=0.0)).values()
    if count >= limits.daily_runs:
        how = f"It has run {count} times today."
    elif seconds >= limits.daily_model_minutes * 60:
        how = f"It has used its model for {seconds / 60:.0f} minutes today."
    else:
        return
    _tell(run, f"{run.agent} is resting until tomorrow", f"{how} Its work is kept.", since=midnight)
    raise RestsUntil(midnight + timedelta(days=1))


def _is_owners(run: Run) -> bool:
    by_hand = run.task.creator.is_owner if run.task else run.schedule_id is None and run.chain is None
    return by_hand and not (run.untrusted_trigger or run.client)


def _chain_has(run: Run, trigger: Run.Trigger, count: int) -> bool:
    return Run.objects.filter(chain=run.chain or run.pk, trigger=trigger).count() >= count


def _tell_of_chain(run: Run, what: str, how: str) -> None:
    first = Run.objects.select_related("agent__member").filter(pk=run.chain or run.pk).first() or run
    details = f"{how} It began with run {first.pk} and was stopped in run {run.pk}."
    _tell(run, f"Stopped a chain of {what} that {first.agent} began", details, since=first.created_at)


@transaction.atomic
def _tell(run: Run, title: str, details: str, *, since: datetime | None = None) -> None:
    """Gives the owner a task, unless the same one is still open, or was raised since the given time."""
    told = Q(status=Task.Status.TODO) | Q(created_at__gte=since) if since else Q(status=Task.Status.TODO)
    if not Task.live.filter(told, assignee=owner(), title=title).exists():
        # In a changeset of its own, so that it isn't untrusted, and isn't undone with the run.
        member = run.agent.member
        by = Writer(member, Changeset.objects.create(author=member, label="A limit was reached"))
        create_task(assignee=owner(), title=title, details=f"{details} {HINT}", by=by)
