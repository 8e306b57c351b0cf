"""Getting a team to work: loading a starter, pasting an address, and allowing its site."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.actions import sources
from agents.models import Agent
from agents.queries import source_health
from agents.routines.addresses import unusable_lines
from agents.runs import lifecycle
from agents.teams import opml
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from agents.views.common import back, cleaned, report_loaded
from workspace.board import MAX_DETAILS
from workspace.errors import Refused
from workspace.models import Member, Note, Table, named
from workspace.notes import note_called
from workspace.tables import table_called
from workspace.text import counted
from workspace.views.common import go


class SubjectForm(forms.Form):
    table = forms.ModelChoiceField(Table.live.all(), required=False)
    note = forms.ModelChoiceField(Note.live.all(), required=False)


class PasteForm(forms.Form):
    address = forms.CharField(max_length=MAX_DETAILS)
    target = forms.CharField(max_length=100, required=False)
    allow = forms.BooleanField(required=False)


def _subject(request: HttpRequest) -> Table | Note | None:
    form = SubjectForm(request.GET)
    return (form.cleaned_data["table"] or form.cleaned_data["note"]) if form.is_valid() else None


@require_http_methods(["GET", "HEAD", "POST"])
def starter_teams(request: HttpRequest) -> HttpResponse:
    specs = starter_specs()
    if request.method == "POST":
        if not (spec := specs.get(request.POST.get("team", ""))):
            raise Refused("There is no such starter team.")
        loaded = load_team(spec=spec, name=spec["name"])
        if not (loaded.kept or loaded.warnings):
            return back(request, f"{spec['name']} is set up.")
        report_loaded(request, loaded)
        return back(request)
    members = Member.live.filter(is_owner=False)
    teams = [
        {"slug": slug, "added": all(named(members, agent["name"]) for agent in spec["agents"]), **spec}
        for slug, spec in specs.items()
    ]
    return render(request, "agents/starter_teams.html", {"teams": teams})


@require_safe
def paste_forms(request: HttpRequest) -> HttpResponse:
    """Shows a form for each agent that has a list of addresses or, with `?agent=ID`, for that one."""
    lists = [
        {
            "agent": agent,
            "note": note_called(kept.note) if kept.note else None,
            "table": table_called(kept.table),
            "has_target": bool(kept.target_column),
        }
        for agent, kept in sources.lists_by_agent().items()
        if kept.owners and request.GET.get("agent") in (None, str(agent.pk))
    ]
    return render(request, "agents/paste_forms.html", {"lists": lists})


@require_POST
def paste(request: HttpRequest, pk: int) -> HttpResponse:
    agent, given = get_object_or_404(Agent.live, pk=pk), cleaned(PasteForm(request.POST)).cleaned_data
    sources.add_addresses(agent=agent, text=given["address"], target=given["target"], allow=given["allow"])
    return go(request, reverse("run", args=[lifecycle.run_now(agent=agent).pk]))


@require_http_methods(["GET", "HEAD", "POST"])
def site_offer(request: HttpRequest) -> HttpResponse:
    subject = _subject(request)
    sites = sources.sites_to_allow(subject) if subject else []
    if request.method == "POST":
        ticked = set(request.POST.getlist("host"))
        chosen = [site for site in sites if site.host in ticked]
        sources.allow_sites(sites=chosen)
        if chosen:
            messages.success(
                request, f"Allowed {counted(len(chosen), 'site')}. You can change that under Rules."
            )
        sites = [site for site in sites if site not in chosen]
    readers = sources.readers_of(subject) if subject else []
    context: dict[str, object] = {
        "subject": subject,
        "sites": sites,
        "readers": readers,
        "is_note": isinstance(subject, Note),
    }
    if readers and isinstance(subject, Note):
        context |= {"unusable": unusable_lines(subject.body), "health": source_health.report_on(subject)}
    return render(request, "agents/site_offer.html", context)


@require_POST
def import_opml(request: HttpRequest, pk: int) -> HttpResponse:
    note = get_object_or_404(Note.live, pk=pk)
    try:
        if not (file := request.FILES.get("file")):
            raise Refused("Choose an OPML file first.")
        feeds = opml.feeds_in(file.read(opml.MAX_FILE + 1))
        added = sources.add_sources(note=note, feeds=feeds)
    except Refused as error:
        messages.error(request, str(error))
        return back(request)
    return back(request, f"Added {len(added):,} of {counted(len(feeds), 'feed')} to {note}.")


@require_safe
def export_opml(request: HttpRequest, pk: int) -> HttpResponse:
    note = get_object_or_404(Note.live, pk=pk)
    headers = {"Content-Disposition": 'attachment; filename="sources.opml"'}
    content = opml.written(note.title, source_health.feeds_of(note))
    return HttpResponse(content, content_type="text/x-opml; charset=utf-8", headers=headers)
