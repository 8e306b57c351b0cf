"""The search page."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from workspace import fulltext
from workspace.models import Change, Column, Member, Memory, Table
from workspace.search import search_kind
from workspace.text import name_key

KINDS = {Change.Kind.NOTE: "Notes", Change.Kind.ROW: "Rows", Change.Kind.TASK: "Tasks"}
FEW, MANY = 8, 100


@require_safe
def search_page(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    words = fulltext.terms(query)
    only = [kind for kind in KINDS if kind == request.GET.get("kind")]
    limit, groups = MANY if only else FEW, []
    for every in (True, False) if len(words) > 1 else (True,):
        for kind in only or KINDS:
            if hits := search_kind(words, kind, every=every, limit=limit + 1):
                groups.append({"kind": kind, "name": KINDS[kind], "hits": hits[:limit], "more": hits[limit:]})
        if groups:
            break
    context: dict[str, object] = {
        "query": query,
        "words": words,
        "groups": groups,
        "only": only,
        "loose": groups and not every,
    }
    if words and not only:
        named = Q(*(("key__contains", name_key(word)) for word in words))
        tables = Table.live.filter(named | Q(pk__in=Column.live.filter(named).values("table")))
        memories = Memory.live.filter(*(Q(text__icontains=word) for word in words), member__deleted=False)
        context |= {
            "tables": tables.prefetch_related("all_columns")[:FEW],
            "members": Member.live.filter(named, is_owner=False).select_related("agent")[:FEW],
            "memories": memories.select_related("member__agent").order_by("-pk")[:FEW],
        }
    return render(request, "workspace/search.html", context)
