"""The tools for notes."""

from collections.abc import Iterator, Sequence

from agents.models import Step
from agents.step_format import wire
from agents.step_format.parsing import Args
from agents.step_format.schema import STRING
from agents.tools import query_leads, source_lists
from agents.tools.context import Context
from agents.tools.reads import reads_behind, whole_note
from agents.tools.results import Failure, NoteRead, Plain, Result, split_part, stamp
from agents.tools.tool import Preview, Target, WorkspaceTool
from policies.models import Access, Approval
from workspace.diffs import differences
from workspace.errors import Refused
from workspace.models import Note
from workspace.notes import append_note, create_note, find_note, replace_note
from workspace.text import name_key


def _title(args: Args) -> str:
    return split_part(args["title"])[0]


def _read_target(context: Context, args: Args) -> Target:
    note = find_note(_title(args))
    if note is None or not context.scope.has_note(note):
        return Target.named(_title(args), None, problem=wire.UNKNOWN_NOTE)
    return Target.named(note.title, note)


def _read(context: Context, step: Step) -> Result:
    title, part = split_part(step.args["title"])
    if (note := find_note(title)) is None:
        raise Refused(wire.UNKNOWN_NOTE)
    return NoteRead(
        note, part, query_leads.after_conflict(context), untrusted=note.untrusted or note.title_untrusted
    )


NOTE_READ = WorkspaceTool(
    name="note_read",
    line="note_read(title): read a note.",
    arguments={"title": STRING},
    words="read notes",
    target_words="read the note {}",
    targets="note",
    call_words="read the note {title}".format_map,
    target=_read_target,
    reads=True,
    run=_read,
)


def _write_target(context: Context, args: Args) -> Target:
    title, scope = _title(args), context.scope
    note = find_note(title)
    if not (scope.has_note(note, write=True) if note else scope.may_create(Access.Kind.NOTE, title)):
        return Target.named(title, None, problem="You may not write this note")
    if source_lists.is_source_note(context.source_lists(), title):
        return Target.named(title, note, problem=source_lists.PROTECTED)
    return Target.named(title, note, overwrites=note if args["mode"] == "replace" else None)


def _write(context: Context, step: Step) -> Result:
    title, text, by = _title(step.args), step.args["text"], context.writer(step)
    note = find_note(title)
    known = note is None or context.reads_for(step).has_all_of(note)
    if note is None:
        note = create_note(title=title, body=text, by=by, invented_title=context.invents(title))
    elif step.args["mode"] == "append":
        if context.corrects and text.strip() and text.strip() == note.body.strip():
            raise Refused("Nothing was changed, since that is the note's own text. Append only what is new")
        note = append_note(note=note, text=text, by=by)
    elif known:
        note = replace_note(note=note, body=text, version=note.version, by=by)
    elif context.may(NOTE_READ, note):
        shown = {"id": note.pk, "title": note.title, "body": note.body, **stamp(note)}
        return Failure(wire.CONFLICT, {"note": shown}, untrusted=note.untrusted or note.title_untrusted)
    else:
        return Failure(wire.CONFLICT)
    fields = {"title": note.title, "version": note.version}
    return Plain(fields, whole_note(note) if known else {}, untrusted=note.title_untrusted)


def _write_previews(held: Sequence[Approval]) -> Iterator[Preview]:
    keys = [name_key(_title(one.args)) for one in held]
    notes = {note.key: note for note in Note.live.filter(key__in=keys)}
    reads = reads_behind(one for one in held if one.args["mode"] == "replace")
    for one, note in zip(held, map(notes.get, keys), strict=True):
        body = note.body if note else ""
        kept = body.splitlines() if one.args["mode"] == "append" else []
        lines = differences(body, "\n".join([*kept, one.args["text"]]))
        unread = note and one.pk in reads and not reads[one.pk].has_all_of(note)
        yield Preview(
            lines=lines,
            lead="" if lines or unread else f"It will {NOTE_WRITE.call_words(one.args)}.",
            futile=f"{one.member} hasn't read the note as it is now" if unread else "",
        )


NOTE_WRITE = WorkspaceTool(
    name="note_write",
    line="note_write(title, text, mode): replace a note you read or append text.",
    arguments={"title": STRING, "text": STRING, "mode": {"type": "string", "enum": ["replace", "append"]}},
    words="write notes",
    target_words="write the note {}",
    targets="note",
    call_words=lambda args: f"{'add to' if args['mode'] == 'append' else 'write'} the note {args['title']}",
    target=_write_target,
    previews=_write_previews,
    as_it_stands=lambda args: whole_note(note) if (note := find_note(_title(args))) else {},
    identity=lambda args: args if args["mode"] == "append" else None,
    content=("text",),
    run=_write,
)
