"""The part of the search page that finds by meaning."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.tools.meaning_search import search_by_meaning


@require_safe
def by_meaning(request: HttpRequest) -> HttpResponse:
    return render(
        request, "agents/search_by_meaning.html", {"hits": search_by_meaning(request.GET.get("q", ""))}
    )
