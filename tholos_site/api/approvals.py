"""Approvals and questions. There is no "always allow" here: it writes a rule, and no token does that."""

from typing import Annotated, Any

from django.db.models import F, QuerySet
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from agents.actions import decisions
from policies.models import Approval
from tholos_site.api import responses
from tholos_site.api.common import AnyCase, Input, Page, Paging, found, member_called, page
from tholos_site.api.entry import Request

router = Router(tags=["Approvals"])


class ApprovalFilter(Paging):
    agent: str | None = None
    status: Annotated[responses.ApprovalStatus, AnyCase] = "pending"


class Edit(Input):
    args: dict[str, Any] | None = Field(default=None, description="In place of what the agent asked for.")


class Denial(Input):
    reason: str = Field(default="", description="The agent is told.")


class Answer(Input):
    text: str


def _approvals() -> QuerySet[Any]:
    return Approval.objects.select_related("member").annotate(run_id=F("step__run"))


def _approval(pk: int) -> Any:
    return found(_approvals().filter(pk=pk).first(), f"approval or question number {pk}")


def _pending(pk: int) -> Approval:
    approval: Approval = _approval(pk)
    if approval.status != Approval.Status.PENDING:
        raise HttpError(409, f"Number {pk} was already {approval.status}.")
    return approval


def _show(approval: Any) -> responses.Approval:
    return responses.Approval.of(approval, approval.run_id)


@router.get("/approvals", response=Page[responses.Approval])
def list_approvals(request: Request, wanted: Query[ApprovalFilter]) -> Any:
    """Lists approvals and questions."""
    listed = _approvals().filter(status=wanted.status)
    if wanted.agent is not None:
        listed = listed.filter(member=member_called(wanted.agent))
    return page(request, wanted, listed, _show)


@router.get("/approvals/{int:id}", response=responses.Approval)
def read_approval(request: Request, id: int) -> responses.Approval:
    return _show(_approval(id))


@router.post("/approvals/{int:id}/approve", response=responses.Approval)
def approve(request: Request, id: int, edit: Edit = Edit()) -> responses.Approval:  # noqa: B008
    """Lets the call through once. A deny rule still stops it."""
    decisions.approve(approval=_pending(id), args=edit.args, untrusted=not request.token.trusted)
    return _show(_approval(id))


@router.post("/approvals/{int:id}/deny", response=responses.Approval)
def deny(request: Request, id: int, denial: Denial = Denial()) -> responses.Approval:  # noqa: B008
    decisions.deny(approval=_pending(id), reason=denial.reason, untrusted=not request.token.trusted)
    return _show(_approval(id))


@router.post("/approvals/{int:id}/answer", response=responses.Approval)
def answer(request: Request, id: int, reply: Answer) -> responses.Approval:
    decisions.answer(approval=_pending(id), text=reply.text, untrusted=not request.token.trusted)
    return _show(_approval(id))
