"""Runs and their steps."""

from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from agents.actions import members
from agents.models import Run
from agents.runs import lifecycle
from tholos_site.api import responses
from tholos_site.api.common import AnyCase, Page, Paging, found, page
from tholos_site.api.entry import Request

router = Router(tags=["Runs"])


class RunFilter(Paging):
    agent: str | None = None
    task: int | None = Field(None, ge=1, lt=2**63)
    status: Annotated[responses.RunStatus, AnyCase] | None = None


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("agent__member", "changeset").defer(
        "system_message", "first_message", "carried"
    )


def _run(pk: int) -> Run:
    return found(_runs().filter(pk=pk).first(), f"run {pk}")


@router.get("/runs", response=Page[responses.Run])
def list_runs(request: Request, wanted: Query[RunFilter]) -> Any:
    listed = _runs()
    if wanted.agent is not None:
        listed = listed.filter(agent=members.find_agent(wanted.agent))
    if wanted.task:
        listed = listed.filter(task=wanted.task)
    if wanted.status:
        listed = listed.filter(status=wanted.status)
    return page(request, wanted, listed, responses.Run.of)


@router.get("/runs/{int:id}", response=responses.Run)
def read_run(request: Request, id: int) -> responses.Run:
    return responses.Run.of(_run(id))


@router.get("/runs/{int:id}/steps", response=Page[responses.Step])
def list_steps(request: Request, id: int, paging: Query[Paging]) -> Any:
    return page(request, paging, _run(id).steps.all(), responses.Step.of)


@router.post("/runs/{int:id}/stop", response=responses.Run)
def stop_run(request: Request, id: int) -> responses.Run:
    if not (run := _run(id)).is_open:
        raise HttpError(409, f"Run {id} has already ended.")
    lifecycle.stop_run(run=run)
    return responses.Run.of(_run(id))
