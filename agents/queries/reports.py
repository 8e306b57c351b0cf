"""Runs, steps and approvals as JSON."""

from typing import Any

from agents.drivers.prompt import history
from agents.models import Run, Step
from policies.models import Approval

Report = dict[str, Any]


def run_report(run: Run) -> Report:
    """Returns the run and its steps. `error` says why it failed, or why its model isn't answering."""
    return {
        "id": run.pk,
        "status": run.status,
        "summary": run.summary,
        "error": run.error or (run.notice if run.retries else "") or None,
        "model_calls": run.model_calls,
        "steps": [step_report(step) for step in run.steps.all()],
    } | ({"pruned": True} if run.pruned else {})


def full_run_report(run: Run) -> Report:
    return run_report(run) | {
        "agent": run.agent.name,
        "trigger": {"kind": run.trigger, "text": run.trigger_text},
        "routine": run.routine or None,
        "model": run.model_name or None,
        "untrusted": run.untrusted,
        "started_at": run.started_at and run.started_at.isoformat(),
        "ended_at": run.ended_at and run.ended_at.isoformat(),
        "tokens": _tokens(run),
        "invalid_replies": run.invalid_replies,
        "messages": history(run, run.steps.all()) if run.system_message else [],
    }


def approval_report(approval: Approval) -> Report:
    return {
        "id": approval.pk,
        "run": Step.objects.get(approval=approval).run_id,
        "agent": approval.member.name,
        "tool": approval.tool,
        "args": approval.args,
        "reason": approval.reason,
    }


def step_report(step: Step) -> Report:
    return {
        "number": step.number,
        "tool": step.tool,
        "args": step.args,
        "result": step.result,
        "thought": step.thought,
        "status": step.status,
        "seconds": round(step.model_seconds + step.tool_seconds, 3),
        "tokens": _tokens(step),
        "trimmed": step.trimmed,
    }


def _tokens(counted: Run | Step) -> Report:
    return {"in": counted.tokens_in, "out": counted.tokens_out, "cached": counted.tokens_cached}
