"""The tool that searches rows, notes and tasks."""

from agents.models import Step
from agents.step_format.schema import STRING
from agents.tools import notes, tables
from agents.tools.context import Context
from agents.tools.results import Found, Result, split_part
from agents.tools.tool import WorkspaceTool
from workspace.models import Member, Note
from workspace.search import View, search

MAX_HITS = 20


def _search(context: Context, step: Step) -> Result:
    (query, part), scope = split_part(step.args["query"]), context.scope
    view = View(
        columns={t.pk: scope.columns(t) for t in context.setup.tables if context.may(tables.TABLE_READ, t)},
        notes=[
            n.pk for n in Note.live.defer("body") if scope.has_note(n) and context.may(notes.NOTE_READ, n)
        ],
        members=[context.agent.member_id]
        if scope.lines
        else list(Member.objects.values_list("pk", flat=True)),
    )
    hits = search(query, view=view, limit=MAX_HITS)
    return Found(query, hits, part, untrusted=any(hit.untrusted for hit in hits))


SEARCH = WorkspaceTool(
    name="search",
    line="search(query): search notes, rows, and tasks.",
    arguments={"query": STRING},
    words="search the workspace",
    call_words="search for “{query}”".format_map,
    reads=True,
    run=_search,
)
