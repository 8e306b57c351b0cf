"""The ranking's parts of the pages of a row, a note and a table, and the upgrade of a Research desk."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from agents.actions import judging
from agents.llm import embeddings
from agents.queries import ranking
from agents.routines.digest import written_in
from agents.teams import upgrading
from agents.views.common import back, cleaned
from workspace.errors import Refused
from workspace.notes import find_note


class VerdictForm(forms.Form):
    wanted = forms.NullBooleanField()


@require_safe
def row_part(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "agents/ranking.html", {"verdicts": ranking.verdicts([pk])})


@require_http_methods(["GET", "HEAD", "POST"])
def note_part(request: HttpRequest, pk: int) -> HttpResponse:
    """Shows the buttons for a brief, or what a note of interests puts first. A POST has its unsaved text."""
    is_draft = request.method == "POST"
    for ranker in ranking.rankers():
        if (note := find_note(ranker.settings.note)) and note.pk == pk:
            preview = ranking.preview(ranker, request.POST.get("body") if is_draft else None)
            context = {"preview": preview, "ranker": ranker, "is_draft": is_draft}
            return render(request, "agents/ranking.html", context)
    if is_draft:
        return HttpResponse(status=204)
    return render(request, "agents/ranking.html", {"entries": ranking.verdicts(written_in(pk).entries)})


@require_safe
def table_part(request: HttpRequest, pk: int) -> HttpResponse:
    if ranker := ranking.ranker_of(pk):
        return render(
            request, "agents/ranking.html", {"ranker": ranker, "note": find_note(ranker.settings.note)}
        )
    plan = upgrading.plan()
    return render(
        request, "agents/upgrade_offer.html", {"plan": plan if plan and plan.table.pk == pk else None}
    )


@require_POST
def judge(request: HttpRequest, pk: int) -> HttpResponse:
    judging.judge(row_id=pk, wanted=cleaned(VerdictForm(request.POST)).cleaned_data["wanted"])
    return render(request, "agents/verdict.html", {"verdict": ranking.verdicts([pk])[0]})


@require_POST
def download(request: HttpRequest, name: str) -> HttpResponse:
    if name not in embeddings.EMBEDDERS:
        raise Refused("There is no such model.")
    embeddings.EMBEDDERS[name].fetch()
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "HEAD", "POST"])
def upgrade(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "agents/upgrade_offer.html", {"plan": upgrading.plan()})
    upgrading.upgrade()
    return back(request, "Research desk is upgraded, and is ranking your leads.", fallback="agents")
