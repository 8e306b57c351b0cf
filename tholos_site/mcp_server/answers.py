"""Answering a client's call, whichever way it came."""

import logging
from dataclasses import dataclass

from agents.actions import client_calls
from agents.actions.client_calls import Session
from agents.models import Run, Step
from agents.models.runs import OPEN
from agents.queries.timeline import undos_in_force
from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.step_format.parsing import Args
from tholos_site.data import data_folder
from tholos_site.mcp_server import offer
from workspace import database
from workspace.errors import Refused
from workspace.text import shorten

log = logging.getLogger(__name__)

MOST_ROWS = 50
_HINTS = {
    wire.CONFLICT: "You haven't read it as it is now. Read it, then make the call again.",
    wire.DENIED_BY_RULE: "The owner's rules forbid this call.",
    wire.UNKNOWN_TABLE: "workspace_list names the tables.",
    wire.UNKNOWN_NOTE: "workspace_list names the notes.",
}


@dataclass(frozen=True)
class Answer:
    fields: Payload
    is_error: bool = False  # What was asked has not happened, or not yet.


def tools(session: Session, *, may_write: bool) -> list[offer.Offered]:
    return offer.offered_to(client_calls.agent_of(session), may_write=may_write)


def answer(session: Session, name: str, args: Args, *, may_write: bool) -> Answer:
    try:
        tool = _offered(session, name, may_write)
        if name == offer.CALL_RESULT:
            return _later_outcome(session, args)
        if name == "table_read" and args.get("limit") is None:
            args = args | {"limit": MOST_ROWS}
        args, version = _without_version(args) if tool.overwrites else (args, None)
        called = client_calls.call(session=session, tool=name, args=args, version=version)
        return _waiting_already(called.step) if called.was_waiting else _outcome(called.step)
    except Refused as error:
        return Answer({"error": str(error)}, is_error=True)
    except Exception as error:
        log.exception("An MCP call to %r failed", shorten(name, 40))
        words = f"Tholos hit an internal error ({type(error).__name__}). Check whether the call took effect."
        return Answer({"error": words}, is_error=True)


def _without_version(args: Args) -> tuple[Args, int | None]:
    rest = dict(args)
    if (version := rest.pop("version", None)) is not None and (type(version) is not int or version < 1):
        raise Refused("Invalid arguments: `version` is the whole number that a read gave.")
    return rest, version


def _offered(session: Session, name: str, may_write: bool) -> offer.Offered:
    if name in (names := {one.name: one for one in tools(session, may_write=may_write)}):
        return names[name]
    if name in [one.name for one in tools(session, may_write=True)]:
        raise Refused("This token may only read. Ask the owner for one with mcp access.")
    raise Refused(f"You have no tool called {shorten(name, 40)}. Your tools are {', '.join(names)}.")


def _later_outcome(session: Session, args: Args) -> Answer:
    if args.keys() != {"call"} or type(args["call"]) is not int:
        raise Refused("Invalid arguments: it takes only `call`, a whole number.")
    step = client_calls.carry_out(client_calls.find_call(session=session, number=args["call"]))
    found = _outcome(step)
    edited = {"edited_by_owner": step.args} if step.proposed_args else {}
    undone = {"undone": True} if undos_in_force().filter(undoes=step.run.changeset_id).exists() else {}
    status = {"status": step.status, "call": step.pk, "tool": step.tool, "run": step.run_id}
    return Answer(status | edited | undone | found.fields, found.is_error)


def _outcome(step: Step) -> Answer:
    match step.status:
        case Step.Status.DONE:
            return Answer(step.result | _about_workers(step))
        case Step.Status.HELD:
            return _waiting(step)
        case Step.Status.PENDING:
            words = "Not done yet: Tholos is busy or paused. It is saved, so don't send it again."
            return Answer(_unsettled(step, "queued", words), is_error=True)
    gone = "It was not carried out. " + (step.run.error or "The owner stopped or undid its run.")
    hint = {"hint": _HINTS[step.error]} if step.error in _HINTS else {}
    return Answer((step.result or {"error": gone}) | hint, is_error=True)


def _unsettled(step: Step, status: str, words: str) -> Payload:
    how = f'Call {offer.CALL_RESULT} with {{"call": {step.pk}}} to learn the outcome.'
    return {"status": status, "call": step.pk, "run": step.run_id, "message": f"{words} {how}"}


def _waiting(step: Step) -> Answer:
    assert step.approval, "a held step has one"
    # It names no command, since a client with a shell might run it and so approve its own call.
    words = (
        "Not done yet: this call waits for the owner to approve it in the Tholos inbox. "
        "It is then carried out once, so don't send it again."
    )
    why = {"approval": step.approval.pk, "reason": step.approval.reason}
    return Answer(_unsettled(step, "waiting", words) | why, is_error=True)


def _waiting_already(step: Step) -> Answer:
    note = "The same call is waiting, so no second one was added. To do it twice, send it again later."
    return Answer(_waiting(step).fields | {"note": note}, is_error=True)


def _about_workers(step: Step) -> Payload:
    """Returns a note if the step is about a task that nobody will do until Tholos is started."""
    if step.tool not in ("task_add", "task_read") or not database.is_file() or data_folder.is_served():
        return {}
    is_due = Run.objects.filter(task=step.result["task"], status__in=OPEN).exists()
    return (
        {"note": "Tholos isn't running, so no agent works on this task until it is started."}
        if is_due
        else {}
    )
