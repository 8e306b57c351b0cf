"""A watched row's health, and teaching its watch what to read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from agents.actions import teaching
from agents.queries import watches
from agents.queries.watches import Watched
from agents.routines.state import digest_of
from agents.routines.watch.line_patterns import pattern_for, without_ignored
from agents.views.common import back
from agents.web import pointing
from agents.web.figures import Figure
from agents.web.page import Page
from agents.web.page_content import LEFT_OUT
from agents.web.sighting import change_sighting, price_sighting
from workspace.errors import Refused
from workspace.models import Row, Table, Task
from workspace.text import counted
from workspace.views.common import go

MAX_LISTED = 20
MAX_LINES = 1_500


class SubjectForm(forms.Form):
    table = forms.ModelChoiceField(Table.live.all(), required=False)
    task = forms.ModelChoiceField(Task.live.all(), required=False)


@dataclass(frozen=True)
class Stretch:
    """Text to show. A figure has a mark, by which it is found on the page again."""

    text: str
    piece: pointing.Piece
    figure: Figure | None = None
    mark: str = ""


def _row(pk: int) -> Row:
    return get_object_or_404(Row.live.select_related("table").prefetch_related("cells"), pk=pk)


def _watched(agent: int, pk: int) -> Watched:
    return watches.watch_of(agent, _row(pk))


def _row_page(watched: Watched) -> str:
    return reverse("row", args=[watched.row.pk])


@require_safe
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    found = watches.watches_of(_row(pk))
    if "checking" in request.GET:
        return (
            HttpResponse(status=204)
            if any(one.is_being_checked for one in found)
            else HttpResponseClientRefresh()
        )
    return render(request, "agents/watch.html", {"watches": found, "left_out": LEFT_OUT})


@require_http_methods(["GET", "HEAD", "POST"])
def troubles(request: HttpRequest) -> HttpResponse:
    """Lists the failing rows of `?table=ID` or of `?task=ID`. A POST accepts what they have become."""
    form = SubjectForm(request.GET)
    subject = (form.cleaned_data["table"] or form.cleaned_data["task"]) if form.is_valid() else None
    failing = watches.failing(subject) if subject else []
    if request.method == "POST":
        teaching.accept(watches=failing)
        return back(request, "Accepted. The pages are being checked again.")
    context = {
        "failing": failing[:MAX_LISTED],
        "count": len(failing),
        "more": max(0, len(failing) - MAX_LISTED),
        "acceptable": sum(one.can_accept for one in failing),
        "is_task": isinstance(subject, Task),
    }
    return render(request, "agents/watch_troubles.html", context)


@require_POST
def check(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched = _watched(agent, pk)
    teaching.check_now(watches=[watched])
    return go(request, _row_page(watched))


@require_POST
def accept(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched = _watched(agent, pk)
    teaching.accept(watches=[watched])
    return go(request, _row_page(watched), "Accepted.")


@require_POST
def change_address(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched = _watched(agent, pk)
    changeset = teaching.change_address(watched=watched, address=request.POST.get("address", ""))
    return go(request, _row_page(watched), "Changed the address.", undo=changeset)


@require_POST
def preview(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    """Shows what the typed selector reads today, and the page's text to point in."""
    watched, what = _watched(agent, pk), request.POST.get("select", "").strip()
    context: dict[str, object] = {"watched": watched, "what": what}
    try:
        page = teaching.fetch_page(watched, what)
        seen = (price_sighting if watched.is_price else change_sighting)(page, watched.url, what)
    except Refused as error:
        return render(request, "agents/watch_preview.html", context | {"problem": str(error)})
    lines = (
        list(_lines(page)) if watched.is_price else without_ignored(seen.text.splitlines(), watched.ignored)
    )
    context |= {
        "seen": seen,
        "problem": seen.problem,
        "lines": lines[:MAX_LINES],
        "more": len(lines[MAX_LINES:]),
    }
    return render(request, "agents/watch_preview.html", context)


def _lines(page: Page) -> Iterator[list[Stretch]]:
    repeats: Counter[str] = Counter()
    for pieces in pointing.lines_of(pointing.pieces_of(page)):
        line = []
        for piece in pieces:
            repeats[piece.text] += 1
            line += [Stretch(f"{piece.where}: ", piece)] if isinstance(piece.where, str) else []
            position = 0
            for figure in piece.figures:
                mark = digest_of(piece.text, repeats[piece.text], figure.start)
                line.append(Stretch(piece.text[position : figure.start], piece))
                line.append(Stretch(piece.text[figure.start : figure.end], piece, figure, mark))
                position = figure.end
            line.append(Stretch(f"{piece.text[position:]} ", piece))
        yield line


@require_POST
def point(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched, mark = _watched(agent, pk), request.POST.get("figure")
    page = teaching.fetch_page(watched)
    found = next((one for line in _lines(page) for one in line if one.mark == mark), None)
    if not (found and found.figure):
        raise Refused("The page has changed since it was shown. Show it again.")
    if not (what := pointing.selector_for(page, found.piece, found.figure)):
        raise Refused("That figure can't be told from the others on the page. Type a selector instead.")
    changeset = teaching.set_selector(watches=[watched], what=what)
    return go(
        request, _row_page(watched), f"From now on it reads {what}, today {found.text}.", undo=changeset
    )


@require_POST
def select(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched, what = _watched(agent, pk), request.POST.get("select", "").strip()
    changeset = teaching.set_selector(watches=[watched], what=what)
    return go(
        request, _row_page(watched), f"From now on it reads {what or 'the page as usual'}.", undo=changeset
    )


@require_POST
def share(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    watched = _watched(agent, pk)
    others = watched.untaught_neighbours
    changeset = teaching.set_selector(watches=others, what=watched.selector)
    return go(
        request, _row_page(watched), f"It is now read for {counted(len(others), 'more row')}.", undo=changeset
    )


@require_POST
def ignore(request: HttpRequest, agent: int, pk: int) -> HttpResponse:
    """Takes a `line` of a difference, an offered `pattern`, typed `words`, or a pattern to `stop`."""
    watched, given = _watched(agent, pk), request.POST
    if "stop" in given:
        teaching.stop_ignoring(watched=watched, pattern=given["stop"])
        return go(request, _row_page(watched), "Those lines are compared again.")
    typed = f"*{given.get('words', '').strip().strip('*')}*"
    pattern = pattern_for(given.get("line", "")) or given.get("pattern", typed)
    teaching.ignore(watched=watched, pattern=pattern)
    return go(request, _row_page(watched), f"Lines like “{pattern}” are now ignored.")
