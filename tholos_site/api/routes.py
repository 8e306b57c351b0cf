"""The routes behind `entry`, how their bodies are read, and how their refusals are told."""

from functools import cache
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_GET
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser

from agents.step_format import parsing
from tholos_site.api import approvals, notes, responses, runs, tables, tasks
from tholos_site.api.entry import SCHEMA_PATH, error
from workspace.errors import Refused
from workspace.history import Conflict
from workspace.models import Note, Row, Task
from workspace.text import shorten

MAX_FAULTS_TOLD = 5
RETRY_SECONDS = 60


class StorableJson(Parser):
    """A parser that reads JSON whatever the Content-Type: `curl -d` and many devices call it a form."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = parsing.load(request.body.decode("utf-8-sig"))
        if not isinstance(body, dict):
            raise ValueError("it must be a JSON object")
        return body


api = NinjaAPI(
    title="Tholos",
    version=version("tholos"),
    description="Make a token with `tholos create_token NAME`, or in the admin, and press Authorize.",
    parser=StorableJson(),
    openapi_url=None,
    docs_url=None,
)
for module in (tasks, tables, notes, runs, approvals):
    api.add_router("", module.router)


@api.exception_handler(Refused)
def _refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    if isinstance(refusal, Conflict):
        return error(409, str(refusal), current=_current(refusal))
    return error(400, shorten(str(refusal), 1_000))


def _current(conflict: Conflict) -> dict[str, Any] | None:
    shown: responses.Versioned
    match conflict.current:
        case Row(deleted=False) as row:
            shown = responses.Row.of(row, row.table.columns)
        case Note(deleted=False) as note:
            shown = responses.Note.whole(note)
        case Task(deleted=False) as task:
            shown = responses.Task.of(task, task.runs.order_by("-pk").values_list("pk", flat=True).first())
        case _:
            return None
    return shown.model_dump()


@api.exception_handler(HttpError)
def _failed(request: HttpRequest, failure: HttpError) -> HttpResponse:
    # django-ninja wraps whatever the parser raises.
    message = f"The body can't be read: {failure.__cause__}." if failure.__cause__ else str(failure)
    wait = {"Retry-After": str(RETRY_SECONDS)} if failure.status_code == 429 else None
    return error(failure.status_code, message, wait)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, invalid: ValidationError) -> HttpResponse:
    return error(400, " ".join(map(_fault, invalid.errors[:MAX_FAULTS_TOLD])))


def _fault(found: dict[str, Any]) -> str:
    source, *place = map(str, found["loc"])
    # A body's place starts with the name of the view's parameter, which means nothing to the caller.
    where = ".".join(place[1:] if source == "body" else place[-1:]) or "The body"
    what = {"missing": "It is missing", "extra_forbidden": "There is no such field"}.get(found["type"])
    return f"{shorten(where, 100)}: {what or found['msg']}."


@cache
def _schema() -> dict[str, Any]:
    """Returns django-ninja's OpenAPI schema, with what `entry` adds to every route: token and errors."""
    schema = api.get_openapi_schema(path_prefix="/api/")
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    shape = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
    refusal = {"description": "Nothing was written.", "content": {"application/json": {"schema": shape}}}
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
            operation["responses"]["default"] = refusal
    return schema


urlpatterns = [
    path(f"api/{SCHEMA_PATH}", require_GET(lambda request: JsonResponse(_schema()))),
    # Without django-ninja's view of /api/ itself, which only raises.
    path("api/", include([url for url in api.urls[0] if str(url.pattern)])),
]
