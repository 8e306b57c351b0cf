"""The tools for notes, and search."""

from agents.models import Step
from agents.routines import trusted
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.reads import whole_note
from agents.tools.results import Failure, Found, NoteConflict, NoteRead, Plain, Result
from agents.tools.tool import Target, Tool, split_part
from policies.models import Access
from workspace.errors import Refused
from workspace.models import Member, Note
from workspace.notes import append_note, create_note, find_note, replace_note
from workspace.search import View, search

MAX_HITS = 20


def _untrusted(note: Note) -> bool:
    return note.untrusted or note.title_untrusted


def _read_target(context: Context, step: Step) -> Target:
    title = split_part(step.args["title"])[0]
    note = find_note(title)
    if note is None or not context.scope.has_note(note):
        return Target.named(title, None, problem=wire.UNKNOWN_NOTE)
    return Target.named(title, note)


def _read(context: Context, step: Step) -> Result:
    title, part = split_part(step.args["title"])
    note = find_note(title)
    if note is None:
        raise Refused(wire.UNKNOWN_NOTE)
    return NoteRead(note, part, untrusted=_untrusted(note))


def _write_target(context: Context, step: Step) -> Target:
    title, scope = split_part(step.args["title"])[0], context.scope
    note = find_note(title)
    if not (scope.has_note(note, write=True) if note else scope.may_create(Access.Kind.NOTE, title)):
        return Target.named(title, None, problem="You may not write this note")
    if trusted.is_source_note(title):
        return Target.named(title, note, problem=trusted.PROTECTED)
    return Target.named(title, note, overwrites=note if step.args["mode"] == "replace" else None)


def _write(context: Context, step: Step) -> Result:
    title, text, by = split_part(step.args["title"])[0], step.args["text"], context.writer(step)
    note = find_note(title)
    known = note is None or context.reads.has_all_of(note)
    if note is None:
        note = create_note(title=title, body=text, by=by, invented_title=context.invents(title))
    elif step.args["mode"] == "append":
        note = append_note(note=note, text=text, by=by)
    elif known:
        note = replace_note(note=note, body=text, version=note.version, by=by)
    else:
        return (
            NoteConflict(note, untrusted=_untrusted(note))
            if context.may_read(note)
            else Failure(wire.CONFLICT)
        )
    fields = {"title": note.title, "version": note.version}
    return Plain(fields, whole_note(note) if known else {}, untrusted=note.title_untrusted)


def _search(context: Context, step: Step) -> Result:
    query, part = split_part(step.args["query"])
    scope = context.scope
    view = View(
        columns={table.pk: scope.columns(table) for table in context.tables() if context.may_read(table)},
        notes=[
            note.pk for note in Note.live.defer("body") if scope.has_note(note) and context.may_read(note)
        ],
        members=[context.agent.member_id]
        if scope.lines
        else list(Member.objects.values_list("pk", flat=True)),
    )
    hits = search(query, view=view, limit=MAX_HITS)
    return Found(query, hits, part, untrusted=any(hit.untrusted for hit in hits))


TOOLS = {
    "note_read": Tool(_read, _read_target),
    "note_write": Tool(_write, _write_target),
    "search": Tool(_search),
}
