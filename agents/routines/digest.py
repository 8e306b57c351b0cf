"""Digest: the rows since the last one, as a note. The model writes the prose, and never a link."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from itertools import chain, count

from django.db.models import F, OuterRef, QuerySet, Subquery

from agents.drivers.driver import Call
from agents.llm.servers import default_server
from agents.models import Agent, DigestedRow, RoutineState, Step
from agents.routines import digest_entries
from agents.routines.digest_entries import Article, Entry
from agents.routines.digest_prose import LITTLE_TEXT, ROWS_SHOWN, Prose
from agents.routines.digest_settings import DigestSettings
from agents.routines.plain_prose import plain_markdown
from agents.routines.routine import Routine
from agents.routines.turn import Calls, as_asked, settled, spread
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.tools.results import Result
from workspace.bulk import batches
from workspace.members import OWNER_NAME
from workspace.models import Cell, Row
from workspace.notes import find_note
from workspace.text import as_text, counted, shorten

ONLY_A_LIST = "It is only a list: no model wrote an introduction."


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


class Digest(Prose):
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
            if lead.row not in summaries and (call := self.ask_summary(title, rows[lead.row], lease)):
                return [call]
        entries = [
            Entry(lead, others, summaries.get(lead.row) or lead.text, lead.row in read.updates)
            for lead, *others in stories
        ]
        shown = [rows[entry.lead.row] for entry in entries[:ROWS_SHOWN]]
        prose, asked = self.ask_introduction(title, shown, lease) if self._has_model else ([], None)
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


DIGEST = Routine(
    name="digest",
    about="Digest: write up the rows since the last digest in a note",
    settings=DigestSettings,
    steps=Digest,
    writes_briefs=True,
)
