"""Showing what an agent would change, by running it on a copy of the database in a sandbox.

Its model is really asked, and pages that the rules allow are really fetched. A call that needs the owner is
left held: going on as if it were approved could send out what the owner would have kept back.
"""

import logging
import sqlite3
import threading
from collections.abc import Callable

from django.conf import settings
from django.db import connection, transaction

from agents import sandbox
from agents.gate.decision import NEVER_TRIED
from agents.loop import foreground
from agents.loop.runner import Runtime
from agents.models import Agent, DryRun, Run
from agents.models.runs import OPEN
from agents.queries import inbox
from agents.queries.reports import Report, run_report, step_report
from agents.queries.wording import MAX_SHOWN_JSON
from agents.runs import lifecycle, processes
from policies.models import Approval
from workspace import preferences, snapshots
from workspace.descriptions import Description, described
from workspace.errors import Refused

log = logging.getLogger(__name__)

MAX_CHANGES = 200
MAX_KEPT_STEPS = 100


def dry_run(
    *, agent: Agent, message: str | None = None, on_step: Callable[[Report], None] = lambda step: None
) -> Report:
    """Runs the agent on a copy, and returns the run's report with its `changes` and its `held` calls."""
    with sandbox.start(engine=True, within=settings.THOLOS_HOME) as box:
        try:
            snapshots.snapshot(box.folder / "tholos.db")
        except sqlite3.Error as error:
            raise Refused(f"Can't copy the database for a dry run: {error}. Is the disk full?") from error
        box.listener = on_step
        return box.call(_play, agent.pk, message)


def _play(agent_id: int, message: str | None) -> Report:
    """Plays the run inside the sandbox, with nothing else under way or paused, and returns its report."""
    Run.objects.filter(status=Run.Status.RUNNING).update(status=Run.Status.QUEUED, **lifecycle.UNCLAIMED)
    preferences.change(paused=False)
    Agent.objects.update(paused=False)
    run = lifecycle.run_now(agent=Agent.live.get(pk=agent_id), message=message, workers=False)
    run = foreground.follow(run.pk, Runtime(after_step=lambda step: sandbox.tell(step_report(step))))
    changes = run.changeset.changes.order_by("pk")
    held = inbox.pending().filter(step__run=run)
    follow_ups = run.children.filter(trigger=Run.Trigger.FOLLOW_UP, status__in=OPEN)
    return run_report(run) | {
        "id": None,
        "dry_run": True,
        "changes": [_change(one) for one in described(list(changes[:MAX_CHANGES]), planned=True)],
        "change_count": changes.count(),
        "held": list(map(_held, held)),
        "follow_ups": list(follow_ups.values_list("text", flat=True)),
    }


def _held(call: Approval) -> Report:
    allowed = {"allowed": True} if call.reason == NEVER_TRIED else {}
    return {"tool": call.tool, "args": call.args, "reason": call.reason} | allowed


def _change(one: Description) -> Report:
    return {"text": str(one), "verb": one.verb, "what": one.what, "fields": one.fields, "lines": one.lines}


@transaction.atomic
def start(*, agent: Agent, message: str | None = None) -> DryRun:
    """Starts a dry run in the background, in place of the last, so at most one copy is being worked on."""
    discard()
    record = DryRun.objects.create(agent=agent, message=message or "", holder=processes.this_process())
    worker = threading.Thread(target=_keep_record, args=(record,), name="dry run", daemon=True)
    transaction.on_commit(worker.start)
    return record


def discard() -> None:
    """Deletes the dry run's record. If it is still running, it ends after its present step."""
    DryRun.objects.all().delete()


def is_running(record: DryRun) -> bool:
    return bool(record.holder) and not processes.has_died(record.holder)


def _keep_record(record: DryRun) -> None:
    stored = DryRun.objects.filter(pk=record.pk)
    steps: list[Report] = []

    def note(step: Report) -> None:
        if len(steps) < MAX_KEPT_STEPS:
            steps.append(step | {"result": _brief_result(step)})
        elif step["number"] % MAX_KEPT_STEPS:
            return
        if not stored.update(report={"steps": steps, "step_count": step["number"]}):
            raise Refused("The dry run was discarded.")

    try:
        report = dry_run(agent=record.agent, message=record.message or None, on_step=note)
    except Refused as error:
        report = {"status": Run.Status.FAILED, "error": str(error)}
    except Exception:
        log.exception("A dry run of %s crashed", record.agent)
        report = {"status": Run.Status.FAILED, "error": "It crashed. The log has the details."}
    stored.update(report=report | {"steps": steps, "step_count": len(report.get("steps", steps))}, holder="")
    connection.close()


def _brief_result(step: Report) -> object:
    """Returns the step's result, or None if it is long: a routine's aren't cut, and may hold a table."""
    return step["result"] if len(str(step["result"])) <= MAX_SHOWN_JSON else None
