"""Digest: the rows since the last one, as a note. The model writes the prose, and never a link."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from datetime import timedelta
from itertools import chain, count

from django import forms
from django.db.models import F, OuterRef, QuerySet, Subquery

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import ModelError, Unavailable
from agents.llm.servers import default_server
from agents.meaning.words import sentences, unsupported
from agents.models import Agent, DigestedRow, RoutineState, Step
from agents.routines import digest_entries, fields, narrowed_step
from agents.routines.digest_entries import Article, Entry
from agents.routines.plain_prose import plain_markdown
from agents.routines.routine import Routine
from agents.routines.settings import Settings
from agents.routines.turn import Calls, Turn, as_asked, settled, spread
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.step_format.parsing import Args, InvalidStep
from agents.step_format.schema import STRING, closed
from agents.tools.results import Result
from agents.tools.source_lists import SourceList
from policies.models import Access
from policies.scopes import Scope
from workspace import clock, preferences
from workspace.bulk import batches
from workspace.errors import Refused
from workspace.members import OWNER_NAME
from workspace.models import Cell, Row
from workspace.notes import checked_title, find_note
from workspace.text import as_text, counted, one_line, shorten

log = logging.getLogger(__name__)

# How long a digest waits for a model that is down: about six hours of tries, or a day by the clock.
MOST_TRIES, LONGEST_WAIT = 75, timedelta(days=1)
ROWS_SHOWN = 8
ROW_LENGTH, ARTICLE_LENGTH = 400, 1000
LITTLE_TEXT = 200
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
    source_column = fields.ColumnsField(label="Column with the source", required=False)
    story_column = fields.ColumnsField(
        label="Column with the story",
        required=False,
        help_text="Rows that share one are one entry, which a later digest repeats only with news.",
    )
    group_column = fields.ColumnsField(label="Column with a heading to list it under", required=False)
    most = fields.LimitField("Most entries", 25, 200, "The rest are only counted.")
    summaries = fields.LimitField("Entries that the model sums up", 0, 200, "The best ones.", least=0)
    tell_owner = fields.SwitchField(label="Give me a task when it is ready", initial=True)

    def problems(self, scope: Scope) -> Iterator[str]:
        if not scope.may_create(Access.Kind.NOTE, self.todays_title()):
            yield f"Its scope doesn't let it write the notes “{self.title} *”."

    def source_list(self) -> SourceList | None:
        reads_pages = self.summaries and self.url_column
        return SourceList(table=self.table, column=self.url_column, owners=False) if reads_pages else None

    def todays_title(self) -> str:
        return f"{self.title} {clock.now().astimezone(preferences.zone()).date()}"


class Digesting(Options):
    rows: list[int]  # A read's are those to list, and a write's all that the note covers.
    others: list[int] = field(default_factory=list)  # Those that are only counted.
    repeats: list[int] = field(default_factory=list)  # Those that tell again what an earlier digest told.
    updates: list[int] = field(default_factory=list)  # Those of `rows` with news on such a story.
    entries: list[int] = field(default_factory=list)  # A write's: the row that leads each, in order.


class Written(Record):
    """What became of a note's rows. It is kept under the note's id."""

    entries: list[int] = field(default_factory=list)  # The row that leads each.
    others: list[int] = field(default_factory=list)
    numbered: bool = False


def written_in(note_id: int) -> Written:
    """Returns what a digest put in the note: nothing, if none wrote it."""
    digests = Agent.objects.filter(routine=DIGEST.name)
    fact = RoutineState.objects.filter(agent__in=digests, key=f"note:{note_id}").first()
    return Written.read(fact.value if fact else {})


class Digest(Turn[DigestSettings]):
    def next_calls(self, lease: Lease) -> Calls:
        if self.carries_on or self.steps("written").exists() or self.is_busy("digest"):
            return ()
        if read := self.run.steps.filter(key="rows").first():
            return self._write(Digesting.of(read), lease)
        chosen = self._choose()
        return (
            [self.read_rows(self.settings.query, len(chosen.rows), chosen)]
            if chosen.rows or chosen.repeats
            else ()
        )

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

    def _story_cells(self) -> QuerySet[Cell]:
        columns = [column for column in self.columns if column.name == self.settings.story_column]
        return Cell.objects.filter(column__in=columns, head__gt="", row__deleted=False)

    def _stories(self, ids: Sequence[int]) -> dict[str | int, list[int]]:
        """Returns the rows by story, in their order. A lone row is a story under its own id."""
        cells = (
            self._story_cells().filter(row__in=batch).values_list("row", "head") for batch in batches(ids)
        )
        names = dict(chain.from_iterable(cells))
        stories: dict[str | int, list[int]] = {}
        for pk in ids:
            stories.setdefault(names.get(pk, pk), []).append(pk)
        return stories

    def _choose(self) -> Digesting:
        chosen, listed = Digesting(then="read", rows=[]), 0
        untold = {pk for written in self.state.under("note:", Written).values() for pk in written.others}
        digested = self._story_cells().filter(
            row__in=DigestedRow.objects.filter(agent=self.run.agent_id).values("row")
        )
        for story, rows in self._stories(list(self._ranked().values_list("pk", flat=True))).items():
            earlier = (
                digested.filter(head=story).values_list("row", flat=True) if isinstance(story, str) else []
            )
            if told := self._articles(set(earlier) - untold).values():
                articles = self._articles(rows)
                news = [pk for pk in rows if digest_entries.is_news(articles[pk], told)]
                chosen.repeats.extend(pk for pk in rows if pk not in news)
                chosen.updates.extend(rows := news)
            listed += bool(rows)
            (chosen.rows if listed <= self.settings.most else chosen.others).extend(rows)
        return chosen

    def _articles(self, ids: Iterable[int]) -> dict[int, Article]:
        rows = (
            row
            for batch in batches(ids)
            for row in Row.objects.filter(pk__in=batch).prefetch_related("cells")
        )
        return {row.pk: self._article(row) for row in rows}

    def _article(self, row: Row) -> Article:
        cells, settings = (
            {name: as_text(value).strip() for name, value in self.cells(row).items()},
            self.settings,
        )
        rank = cells.get(settings.rank_column)
        return Article(
            row=row.pk,
            title=cells[settings.title_column],
            address=cells.get(settings.url_column, ""),
            text=cells.get(settings.text_column, ""),
            rank=f"{settings.rank_column} {shorten(rank, 40)}" if rank else "",
            source=cells.get(settings.source_column, ""),
            group=cells.get(settings.group_column, ""),
        )

    @property
    def _has_model(self) -> bool:
        return bool(self.context.agent.server or default_server())

    def after_read(self, step: Step, result: Result | None) -> Calls:
        """Reads the pages of the entries to sum up that say little, where that needs no approval."""
        read = Digesting.of(step)
        if result and not read.rows:
            self._cover(read.repeats)
        if not result or self.carries_on or not self._has_model:
            return ()
        best = [rows[0] for rows in self._stories(read.rows).values()][: self.settings.summaries]
        return spread(
            self.fetch(article.url, f"row:{pk}", Options(skim="text", row=pk, unasked=True))
            for pk, article in self._articles(best).items()
            if article.url and len(article.text) < LITTLE_TEXT
        )

    def _write(self, read: Digesting, lease: Lease) -> Calls:
        rows = {row.pk: row for row in self._ranked().filter(pk__in=read.rows)}
        stories = [[self._article(rows[pk]) for pk in ids] for ids in self._stories(list(rows)).values()]
        if not stories:
            return ()
        titles = (self.settings.todays_title() + (f" ({n})" if n > 1 else "") for n in count(1))
        title = next(title for title in titles if not find_note(title))
        summaries = {
            step.args["row"]: step.args["text"] for step in self.run.steps.filter(tool="row_summary")
        }
        for lead, *_ in stories[: self.settings.summaries if self._has_model else 0]:
            if lead.row not in summaries and (call := self._summary(title, rows[lead.row], lease)):
                return [call]
        entries = [
            Entry(lead, others, summaries.get(lead.row) or lead.text, lead.row in read.updates)
            for lead, *others in stories
        ]
        shown = [rows[entry.lead.row] for entry in entries[:ROWS_SHOWN]]
        prose, asked = self._introduction(title, shown, lease) if self._has_model else ([], None)
        if self.settings.group_column:
            groups = digest_entries.by_group(entries)
            entries, listing = list(chain.from_iterable(groups.values())), digest_entries.as_sections(groups)
        else:
            listing = digest_entries.as_list(entries)
        more = f"And {counted(len(read.others), 'more row')} in {plain_markdown(self.table.name)}."
        again = f"Left out: {counted(len(read.repeats), 'row')} with no news on what you were told before."
        text = "\n\n".join(
            filter(None, [*prose, listing, more * bool(read.others), again * bool(read.repeats)])
        )
        options = Digesting(
            then="written",
            rows=[*rows, *read.others, *read.repeats],
            others=read.others,
            entries=[entry.lead.row for entry in entries],
            remark="" if any(prose) else ONLY_A_LIST,
        )
        args = {"title": title, "text": text, "mode": "append"}
        return [as_asked(Call("note_write", args, key="digest", options=options), asked)]

    def _summary(self, title: str, row: Row, lease: Lease) -> Call | None:
        """Returns the step that keeps the model's summary, or None if there is too little to sum up."""
        key, columns = f"row:{row.pk}", [self.settings.title_column, self.settings.text_column]
        fetches = self.run.steps.filter(key=key, tool="web_fetch", status=Step.Status.DONE)
        pages = [narrowed_step.page_read(step.result, step.args["url"]) for step in fetches]
        texts = [
            self.text_of(row, self.settings.text_column),
            *(str(page.result.get("text", "")) for page in pages),
        ]
        if max(map(len, texts)) < LITTLE_TEXT:
            return None
        job = (
            f"Read the next row of {self.table}, then write the note {title}: one sentence on what its "
            "article says. Use only names and numbers that are in it."
        )
        reads = [narrowed_step.rows_read(self, [row], columns, length=ARTICLE_LENGTH), *pages]
        asked = self._ask(job, title, reads, lease)
        text, remark = one_line(asked.args["text"]) if asked else "", ""
        source = " ".join([self.text_of(row, self.settings.title_column), *texts])
        if made_up := unsupported(text, source):
            lacking = shorten(", ".join(sorted(made_up)), 100)
            text, remark = "", f"Dropped the summary of row {row.pk}: its article lacks {lacking}."
        args = {"table": self.table.name, "row": row.pk, "text": text}
        return as_asked(
            Call("row_summary", args, key=key, options=Options(unasked=True, remark=remark)), asked
        )

    def _introduction(self, title: str, rows: Sequence[Row], lease: Lease) -> tuple[list[str], Call | None]:
        """Returns the model's paragraphs, less each sentence with a name or number that the rows lack."""
        columns = [self.settings.title_column, self.settings.text_column]
        job = (
            f"Read the new rows of {self.table}, then write the note {title}: one paragraph of two to four "
            "sentences on what matters most in them. Write no list and no addresses: those are added for you."
        )
        asked = self._ask(
            job, title, [narrowed_step.rows_read(self, rows, columns, length=ROW_LENGTH)], lease
        )
        source = " ".join(self.text_of(row, name) for row in rows for name in columns)
        paragraphs = map(sentences, asked.args["text"].splitlines() if asked else ())
        return [
            plain_markdown(" ".join(one for one in said if not unsupported(one, source)))
            for said in paragraphs
        ], asked

    def _ask(self, job: str, title: str, reads: Sequence[narrowed_step.Read], lease: Lease) -> Call | None:
        """Asks for a text, or returns None if the model writes none, after a wait if it is down."""
        args = closed({"title": {"const": title}, "text": STRING, "mode": {"enum": ["replace", "append"]}})
        tools = ["web_fetch"] if self.settings.source_list() else []
        try:
            return narrowed_step.ask(
                self, lease, job=job, reads=reads, choices={"note_write": args}, tools=tools, check=_has_text
            )
        except Unavailable:
            waited = clock.now() - (self.run.started_at or clock.now())
            if self.run.retries < MOST_TRIES and not (self.run.retries and waited > LONGEST_WAIT):
                raise
        except (NoValidStep, ModelError) as error:
            log.warning("%s does without its model: %s", self.run.agent, error)
        return None

    def _cover(self, rows: Iterable[int]) -> None:
        digested = (DigestedRow(agent=self.run.agent, row_id=pk, run=self.run) for pk in rows)
        DigestedRow.objects.bulk_create(digested, ignore_conflicts=True)

    def after_written(self, step: Step, result: Result | None) -> Calls:
        if not settled(step):
            return
        written, title = Digesting.of(step), step.args["title"]
        self._cover(written.rows)
        if step.status != Step.Status.DONE:
            return
        if note := find_note(title):
            fact = Written(
                entries=written.entries, others=written.others, numbered=bool(self.settings.group_column)
            )
            self.state.put(f"note:{note.pk}", fact, undoable=True)
        if self.settings.tell_owner:
            details = f"The note {title} covers {counted(len(written.rows), 'new row')} of {self.table}."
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
