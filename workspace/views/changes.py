"""The owner's own changes and imports, and undoing them. A run is undone on its own page."""

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from workspace import undo
from workspace.descriptions import describe_changeset
from workspace.errors import Refused
from workspace.members import owner
from workspace.models import Change, Changeset, Task
from workspace.views.common import go, number

A_PAGE = 50


def _changeset(pk: int) -> Changeset:
    return get_object_or_404(Changeset.objects.select_related("author", "undoes"), pk=pk, unfinished=False)


def _why_not(changeset: Changeset) -> str:
    """Returns why a changeset can't be undone here, or "" if it can."""
    # Runs hang on these, and the workspace knows nothing of runs.
    if not changeset.author.is_owner:
        return "This was a run. Undo it on the run's page."
    if changeset.changes.filter(kind=Task.KIND).exists():
        return "This changed a task. Reopen or cancel the task on the board."
    return ""


@require_safe
def changes_page(request: HttpRequest) -> HttpResponse:
    changes = Change.objects.filter(changeset=OuterRef("pk")).exclude(kind=Task.KIND)
    own = Changeset.objects.filter(Exists(changes), author=owner())
    if before := request.GET.get("before"):
        own = own.filter(pk__lt=number(before))
    found = list(own.filter(unfinished=False).order_by("-pk")[: A_PAGE + 1])
    older = found[A_PAGE - 1].pk if len(found) > A_PAGE else None
    return render(request, "workspace/changesets.html", {"changesets": found[:A_PAGE], "older": older})


@require_safe
def changeset_page(request: HttpRequest, pk: int) -> HttpResponse:
    changeset = _changeset(pk)
    context = {
        "changeset": changeset,
        "changes": describe_changeset(changeset),
        "why_not": _why_not(changeset),
        "undone": changeset.undos.order_by("pk").last(),
    }
    return render(request, "workspace/changeset.html", context)


@require_http_methods(["GET", "POST"])
def undo_page(request: HttpRequest, pk: int) -> HttpResponse:
    changeset = _changeset(pk)
    if reason := _why_not(changeset):
        raise Refused(reason)
    # Once it has been undone and brought back, that last step holds the same rows and is quicker to revert.
    while (undone := changeset.undos.order_by("pk").last()) and (again := undone.undos.order_by("pk").last()):
        changeset = again
    if request.method == "GET":
        context = {"changeset": changeset, "preview": undo.preview(changeset)}
        return render(request, "workspace/changeset_undo.html", context)
    outcome = undo.undo(changeset=changeset)
    return go(request, reverse("changeset", args=[(outcome.changeset or changeset).pk]), outcome.summary)
