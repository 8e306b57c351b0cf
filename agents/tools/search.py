"""The tool that searches rows, notes and tasks."""

from contextlib import suppress
from dataclasses import replace

from agents.llm import embeddings
from agents.models import Step
from agents.step_format.schema import STRING
from agents.tools import notes, tables
from agents.tools.context import Context
from agents.tools.meaning_search import search_by_meaning
from agents.tools.results import Found, Result, split_part
from agents.tools.tool import WorkspaceTool
from policies.decide import decide
from policies.facts import Facts
from policies.models import Decision
from workspace.errors import Refused
from workspace.models import Member, Note
from workspace.search import View, search

MAX_HITS = 20


def _view(context: Context) -> View:
    scope = context.scope
    return View(
        columns={t.pk: scope.columns(t) for t in context.setup.tables if context.may(tables.TABLE_READ, t)},
        notes=[
            n.pk for n in Note.live.defer("body") if scope.has_note(n) and context.may(notes.NOTE_READ, n)
        ],
        members=[context.agent.member_id]
        if scope.lines
        else list(Member.objects.values_list("pk", flat=True)),
    )


def finds_every_task(context: Context) -> bool:
    """Says whether the agent may search others' tasks unasked. No other tool may show it more than that."""
    verdict = decide(context.setup.rules, Facts(context.agent.member_id, SEARCH))
    return (
        SEARCH.name in context.agent.tools and not context.scope.lines and verdict.decision == Decision.ALLOW
    )


def _search(context: Context, step: Step) -> Result:
    (query, part), view = split_part(step.args["query"]), _view(context)
    hits = search(query, view=view, limit=MAX_HITS)
    near = [] if hits else search_by_meaning(query, view=view)
    hits += [replace(hit, title=f"{hit.title} (similar in meaning only)") for hit in near]
    return Found(query, hits, part, untrusted=any(hit.untrusted for hit in hits))


def _embed_ahead(context: Context, step: Step) -> None:
    if embeddings.at_hand(embeddings.suited_to("", [])):
        with suppress(Refused):
            _search(context, step)


SEARCH = WorkspaceTool(
    name="search",
    line="search(query): search notes, rows, and tasks.",
    arguments={"query": STRING},
    words="search the workspace",
    call_words="search for “{query}”".format_map,
    reads=True,
    prepare=_embed_ahead,
    run=_search,
)
