"""Digest: the rows since the last one, as a note. The model writes the prose, and never a link."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import field
from datetime import timedelta
from itertools import count
from urllib.parse import quote

from django import forms
from django.db.models import F, OuterRef, QuerySet, Subquery

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import ModelError, Unavailable
from agents.llm.servers import default_server
from agents.models import DigestedRow, Step
from agents.routines import fields, narrowed_step
from agents.routines.addresses import address_in
from agents.routines.plain_prose import plain_markdown
from agents.routines.routine import Routine
from agents.routines.settings import Settings
from agents.routines.turn import Calls, Turn, as_asked, settled
from agents.runs.leases import Lease
from agents.runs.options import Options
from agents.step_format.parsing import Args, InvalidStep
from agents.step_format.schema import STRING, closed
from agents.tools.results import Result
from agents.web.address import absolute
from policies.models import Access
from policies.scopes import Scope
from workspace import clock, preferences
from workspace.errors import Refused
from workspace.members import OWNER_NAME
from workspace.models import Cell, Row
from workspace.notes import checked_title, find_note
from workspace.text import counted, shorten

log = logging.getLogger(__name__)

# How long a digest waits for a model that is down: about six hours of tries, or a day by the clock.
MOST_TRIES, LONGEST_WAIT = 75, timedelta(days=1)
ROWS_SHOWN = 8
ROW_LENGTH = 400
MAX_TEXT = 600
ONLY_A_LIST = "It is only a list: no model wrote an introduction."


class TitleField(fields.NameField):
    def clean(self, value: object) -> str:
        try:
            return checked_title(f"{super().clean(value)} 0000-00-00 (100)").rsplit(" ", 2)[0]
        except Refused:
            raise forms.ValidationError("That leaves no room for the date.") from None


class DigestSettings(Settings):
    table = fields.TableField(label="Table to write up")
    query = fields.QueryField(label="Rows matching", help_text="Such as score>=3. Empty means all.")
    title = TitleField(
        label="Title of the notes", initial="Digest", help_text="Each is a new note, with the date added."
    )
    title_column = fields.ColumnsField(label="Column with the title", initial="title")
    url_column = fields.ColumnsField(
        label="Column with the address", initial="url", required=False, help_text=fields.OPTIONAL
    )
    text_column = fields.ColumnsField(label="Column with a summary", required=False)
    rank_column = fields.ColumnsField(
        label="Column to rank by", required=False, help_text="The highest number first. Empty means newest."
    )
    most = fields.LimitField("Most rows listed", 25, 200, "The rest are only counted.")
    tell_owner = fields.SwitchField(label="Give me a task when it is ready", initial=True)

    def problems(self, scope: Scope) -> Iterator[str]:
        if not scope.may_create(Access.Kind.NOTE, self.todays_title()):
            yield f"Its scope doesn't let it write the notes “{self.title} *”."

    def todays_title(self) -> str:
        return f"{self.title} {clock.now().astimezone(preferences.zone()).date()}"


class Digesting(Options):
    rows: list[int]  # A read's are those to list, and a write's all that the note covers.
    others: list[int] = field(default_factory=list)  # Those that are only counted.


class Digest(Turn[DigestSettings]):
    def next_calls(self, lease: Lease) -> Calls:
        if self.carries_on or self.steps("written").exists() or self.is_busy("digest"):
            return ()
        if read := self.run.steps.filter(key="rows").first():
            return self._write(Digesting.of(read), lease)
        due, most = list(self._ranked().values_list("pk", flat=True)), self.settings.most
        options = Digesting(rows=due[:most], others=due[most:])
        return [self.read_rows(self.settings.query, len(options.rows), options)] if due else ()

    def outcome(self) -> str:
        if step := self.steps("written").filter(status=Step.Status.DONE).first():
            return f"Wrote {step.args['title']}, from {counted(len(Digesting.of(step).rows), 'row')}."
        return (
            "Wrote nothing."
            if self.steps("written").exists()
            else f"Nothing new in {self.table} to write up."
        )

    def _ranked(self) -> QuerySet[Row]:
        rows = self.matching().exclude(
            pk__in=DigestedRow.objects.filter(agent=self.run.agent_id).values("row")
        )
        column = next((c for c in self.columns if c.name == self.settings.rank_column), None)
        if column is None:
            return rows.order_by("-pk")
        rank = Subquery(Cell.objects.filter(row=OuterRef("pk"), column=column).values("number"))
        return rows.alias(rank=rank).order_by(F("rank").desc(nulls_last=True), "-pk")

    def _write(self, read: Digesting, lease: Lease) -> Calls:
        rows, others = list(self._ranked().filter(pk__in=read.rows)), read.others
        if not rows:
            return ()
        titles = (self.settings.todays_title() + (f" ({n})" if n > 1 else "") for n in count(1))
        title = next(title for title in titles if not find_note(title))
        asked = self._prose(title, rows[:ROWS_SHOWN], lease)
        prose = [plain_markdown(line) for line in asked.args["text"].splitlines()] if asked else []
        more = (
            [f"And {counted(len(others), 'more row')} in {plain_markdown(self.table.name)}."]
            if others
            else []
        )
        text = "\n\n".join(filter(None, [*prose, "\n".join(map(self._entry, rows)), *more]))
        args = {"title": title, "text": text, "mode": "append"}
        covered = [row.pk for row in rows] + others
        options = Digesting(then="written", rows=covered, remark="" if asked else ONLY_A_LIST)
        return [as_asked(Call("note_write", args, key="digest", options=options), asked)]

    def _prose(self, title: str, rows: Sequence[Row], lease: Lease) -> Call | None:
        """Asks for the introduction, or returns None if no model writes it, after a wait if one is down."""
        if not (self.context.agent.server or default_server()):
            return None
        named = (self.settings.title_column, self.settings.rank_column, self.settings.text_column)
        columns = list(dict.fromkeys(filter(None, named)))
        job = (
            f"Read the new rows of {self.table}, then write the note {title}: one paragraph of three to five "
            "sentences on what matters most in them. Write no list and no addresses: those are added for you."
        )
        args = closed({"title": {"const": title}, "text": STRING, "mode": {"enum": ["replace", "append"]}})
        reads = [narrowed_step.rows_read(self, rows, columns, length=ROW_LENGTH)]
        try:
            return narrowed_step.ask(
                self,
                lease,
                job=job,
                reads=reads,
                choices={"note_write": args},
                check=_has_text,
            )
        except Unavailable:
            waited = clock.now() - (self.run.started_at or clock.now())
            if self.run.retries < MOST_TRIES and not (self.run.retries and waited > LONGEST_WAIT):
                raise
        except (NoValidStep, ModelError) as error:
            log.warning("%s writes only a list: %s", self.run.agent, error)
        return None

    def _entry(self, row: Row) -> str:
        typed = self.text_of(row, self.settings.url_column)
        url = (absolute("", typed) if len(typed.split()) == 1 else None) or address_in(typed)
        title = (
            plain_markdown(shorten(self.text_of(row, self.settings.title_column), MAX_TEXT))
            or f"Row {row.pk}"
        )
        entry = f"- [{title}]({quote(url, safe='%/:?#@!$&*+,;=')})" if url else f"- {title}"
        if rank := self.text_of(row, self.settings.rank_column):
            ranked = f"{self.settings.rank_column} {shorten(rank, 40)}"
            entry += f" ({plain_markdown(ranked)})"
        text = plain_markdown(shorten(self.text_of(row, self.settings.text_column), MAX_TEXT))
        return f"{entry}: {text}" if text else entry

    def after_written(self, step: Step, result: Result | None) -> Calls:
        if not settled(step):
            return
        rows, title = Digesting.of(step).rows, step.args["title"]
        digested = (DigestedRow(agent=self.run.agent, row_id=pk, run=self.run) for pk in rows)
        DigestedRow.objects.bulk_create(digested, ignore_conflicts=True)
        if step.status == Step.Status.DONE and self.settings.tell_owner:
            details = f"The note {title} covers {counted(len(rows), 'new row')} of {self.table}."
            args = {"to": OWNER_NAME, "title": f"{title} is ready", "details": details}
            yield Call("task_add", args, key="ready")


def _has_text(args: Args) -> None:
    if not plain_markdown(args["text"]):
        raise InvalidStep("the text is empty")


DIGEST = Routine(
    name="digest",
    about="Digest: write up the rows since the last digest in a note",
    settings=DigestSettings,
    steps=Digest,
    writes_briefs=True,
)
