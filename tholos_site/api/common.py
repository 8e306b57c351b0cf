"""What the routes share: strict input, paging, and finding a record."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja.errors import HttpError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from workspace.errors import Refused
from workspace.members import assignees, find_member
from workspace.models import Member
from workspace.text import shorten

MAX_PAGE = 500

M = TypeVar("M", bound=Model)
T = TypeVar("T")

Version = Annotated[int, Field(ge=1, lt=2**31, description="The version that you last read.")]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Input(BaseModel):
    """A request's body. A misspelt field is refused: ignoring it would do something else than was asked."""

    model_config = ConfigDict(extra="forbid")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    order: Annotated[Literal["oldest", "newest"], AnyCase] = "oldest"
    after: int | None = Field(None, ge=0, lt=2**63, description="The last id of the page before.")


class Page(BaseModel, Generic[T]):
    count: int = Field(description="On all pages together.")
    next: str | None = Field(description="The path of the next page, or null on the last.")
    items: list[T]


def page(request: HttpRequest, paging: Paging, records: QuerySet[M], show: Callable[[M], T]) -> Any:
    """Returns one page of records. Pages go by id, so writes between two skip and repeat nothing."""
    known = type(paging).model_fields
    if unknown := sorted(request.GET.keys() - known.keys()):
        raise Refused(f"Unknown parameter: {shorten(unknown[0], 100)}. This list takes {', '.join(known)}.")
    rest = records.order_by("pk" if paging.order == "oldest" else "-pk")
    if paging.after is not None:
        rest = rest.filter(**{"pk__gt" if paging.order == "oldest" else "pk__lt": paging.after})
    listed, following = list(rest[: paging.limit + 1]), None
    if len(listed) > paging.limit:
        listed.pop()
        query = request.GET.copy()
        query["after"] = str(listed[-1].pk)
        following = f"{request.get_full_path().partition('?')[0]}?{query.urlencode()}"
    return {"count": records.count(), "next": following, "items": [show(record) for record in listed]}


def found(record: T | None, what: str) -> T:
    if record is None:
        raise HttpError(404, f"There is no {shorten(what, 250)}.")
    return record


def member_called(name: str) -> Member:
    if member := find_member(name):
        return member
    names = ", ".join(["you", *assignees().filter(is_owner=False).values_list("name", flat=True)])
    raise Refused(f"There is no agent called {shorten(name, 100)}. Choose among: {names}.")
