"""The search page."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from workspace import fulltext
from workspace.fulltext.words import plain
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
        columns = Column.live.filter(table__deleted=False)
        named = _holding(words, Table.live.all(), "key") + _holding(words, columns, "key", "table")
        members = _holding(words, Member.live.filter(is_owner=False), "key")
        memories = _holding(words, Memory.live.filter(member__deleted=False).order_by("-pk"), "text")[:FEW]
        context |= {
            "tables": Table.live.filter(pk__in=set(named)).prefetch_related("all_columns")[:FEW],
            "members": Member.live.filter(pk__in=members[:FEW]).select_related("agent"),
            "memories": Memory.live.filter(pk__in=memories).select_related("member__agent").order_by("-pk"),
        }
    return render(request, "workspace/search.html", context)


def _holding(words: list[str], records: QuerySet[Any], field: str, key: str = "pk") -> list[int]:
    """Returns the key of each record whose field has every word. These are too few to be in the index."""
    wanted = list(map(name_key, words))
    texts = ((pk, plain(text).replace("_", " ")) for pk, text in records.values_list(key, field))
    return [pk for pk, text in texts if all(word in text for word in wanted)]
