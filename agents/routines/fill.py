"""Fill: the model fills in named columns, one row and one step at a time."""

from collections.abc import Iterator
from dataclasses import field
from itertools import islice

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import Overflow
from agents.llm.servers import default_server
from agents.models import Step
from agents.routines import fields, narrowed_step
from agents.routines.addresses import address_in
from agents.routines.blanks import BlanksField, blanks_in
from agents.routines.fields import ListField, pairs_in
from agents.routines.routine import Routine
from agents.routines.settings import Settings
from agents.routines.state import digest_of
from agents.routines.turn import (
    FAILURES_TO_TELL,
    Calls,
    Told,
    Turn,
    as_asked,
    settled,
    spread,
)
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.runs.options import Options, Record
from agents.step_format import wire
from agents.step_format.parsing import Args
from agents.tools.context import Context
from agents.tools.results import Result, RowsRead
from agents.tools.source_lists import SourceList
from workspace.bulk import batches
from workspace.models import Row, Table
from workspace.text import as_text, counted, name_key, one_line, shorten

LITTLE_TEXT = 200
MAX_LISTED = 30
_READ_PAGES = {
    "always": "Always, asking me about new sites",
    "if_needed": "Only if the row says little and a rule allows the site",
}


class FillSettings(Settings):
    table = fields.TableField(label="Table to fill")
    query = fields.QueryField(
        label="Rows matching", help_text="Such as status=new, or score= for an empty score."
    )
    columns = BlanksField(
        label="Columns to fill",
        help_text="Each with its type, like summary: text, rent: number, score: 1-5, remote: yes/no",
    )
    set = fields.ValuesField(label="Then set", required=False, help_text="Like status: scored.")
    show = ListField(
        label="Columns to show the model",
        required=False,
        help_text="Between commas. Fewer is faster. Empty means all.",
    )
    note = fields.NoteField(
        label="Note to judge by", required=False, help_text="The model reads it, and the role, for each row."
    )
    url_column = fields.ColumnsField(
        label="Column with a page to read", required=False, help_text="Empty means that the row is enough."
    )
    read_pages = fields.ChoiceField(label="Read that page", choices=_READ_PAGES, initial="always")
    per_run = fields.LimitField("Most rows in a run", 200, 500)

    def source_list(self) -> SourceList | None:
        return SourceList(table=self.table, column=self.url_column, owners=False) if self.url_column else None


class Filled(Record):
    fingerprint: str = field(metadata={"alias": "as"})


class Failing(Record):
    count: int
    under: str  # The circumstances.
    reason: str


class Filling(Options):
    blameless: bool = False  # Skipping it doesn't count as a failure of the row's.


class Fill(Turn[FillSettings]):
    def __init__(self, context: Context, settings: FillSettings, table: Table) -> None:
        super().__init__(context, settings, table)
        self.blanks = blanks_in(self.settings.columns)
        self.shown = ListField().columns(self.settings.show) or [column.name for column in self.columns]

    def next_calls(self, lease: Lease) -> Calls:
        if self.steps("filled").filter(status=Step.Status.DENIED, approval=None).exists():
            raise RunFailed(f"A rule doesn't let it change the rows of {self.table}.")
        if self.run.steps.filter(status=Step.Status.CANCELLED, options__then="filled").exists():
            return ()  # Too many approvals are waiting.
        read = [
            pk for step in self.steps("rows").only("run", "options") for pk in Options.of(step).rows or ()
        ]
        done = self.run.steps.filter(options__then__in=("filled", "skipped")).values_list("key", flat=True)
        passed = {*done, *self.busy()}
        waiting = [pk for pk in read if f"row:{pk}" not in passed]
        if row := self.matching().filter(pk__in=waiting).first():
            return [self._judge(row, lease)]
        room = self.settings.per_run - len(read)
        if due := list(islice(self._due(passed | {f"row:{pk}" for pk in read}), room)):
            note = self.settings.note
            opening = [self.read_note(note)] if note and not read else []
            return [*opening, self.read_rows(self.settings.query, len(due), Options(then="rows", rows=due))]
        return self._report()

    def outcome(self) -> str:
        filled = self.steps("filled").filter(status=Step.Status.DONE).count()
        if not filled and not self.steps("rows").exists():
            return f"No row of {self.table} needs filling."
        full = (
            " The rest wait for the next run."
            if filled == self.settings.per_run and any(self._due(set()))
            else ""
        )
        return f"Filled {counted(filled, 'row')} of {self.table}.{full}"

    def _fingerprint(self, row: Row) -> str:
        """Returns a digest that changes with the settings, and with what the model sees or writes."""
        cells = row.values(self.columns)
        named = [*self.shown, *(blank.column for blank in self.blanks), *dict(pairs_in(self.settings.set))]
        return digest_of([cells[name] for name in (*named, self.settings.url_column) if name])

    def _circumstances(self, row: Row) -> str:
        """Returns a digest of the row, model and settings. A row set aside gets a new try if it changes."""
        agent = self.context.agent
        model = agent.server_id or default_server()
        return digest_of(self._fingerprint(row), str(model), agent.role, agent.routine_settings)

    def _due(self, passed: set[str]) -> Iterator[int]:
        rows = self.matching()
        if self.carries_on:
            decided = self.run.steps.get(number=1)
            rows = rows.filter(pk=Filling.of(decided).row) if decided.tool == "web_fetch" else rows.none()
        filled, failing = self.state.under("filled:", Filled), self.state.under("failing:", Failing)
        for row in rows.iterator(chunk_size=500):
            key = f"row:{row.pk}"
            if key in passed or (key in filled and filled[key].fingerprint == self._fingerprint(row)):
                continue
            if key not in failing or not self._is_set_aside(row, failing[key]):
                yield row.pk

    def _is_set_aside(self, row: Row, failures: Failing) -> bool:
        return failures.count >= FAILURES_TO_TELL and failures.under == self._circumstances(row)

    def after_rows(self, step: Step, read: RowsRead | None) -> Calls:
        if read is None or self.carries_on:
            return ()
        optional = self.settings.read_pages == "if_needed"
        urls = ((row, address_in(self.text_of(row, self.settings.url_column))) for row in read.rows)
        return spread(
            self.fetch(url, f"row:{row.pk}", Filling(then="paged", skim="text", row=row.pk, unasked=optional))
            for row, url in urls
            if url and not (optional and self._length(row) >= LITTLE_TEXT)
        )

    def _length(self, row: Row) -> int:
        cells = self.cells(row)
        return sum(len(as_text(cells[name])) for name in self.shown if name != self.settings.url_column)

    def after_paged(self, step: Step, result: Result | None) -> Calls:
        """Skips the row if its page is needed and unread: the model would make the values up."""
        if step.status == Step.Status.DONE or self.settings.read_pages == "if_needed":
            return
        self.note_if_declined(step)
        reason = f"Its page could not be read. {step.error}"
        yield self._skip(Filling.of(step).row, reason, blameless=step.status == Step.Status.CANCELLED)

    def _skip(self, pk: int, reason: str, *, blameless: bool = False) -> Call:
        args = {"table": self.table.name, "row": pk, "reason": reason}
        options = Filling(then="skipped", unasked=True, blameless=blameless)
        return Call("row_skip", args, key=f"row:{pk}", options=options)

    def _judge(self, row: Row, lease: Lease) -> Call:
        key, steps = f"row:{row.pk}", self.run.steps.filter(status=Step.Status.DONE)
        reads = [narrowed_step.note_read(step) for step in steps.filter(key="note")]
        reads.append(narrowed_step.rows_read(self, [row], self.shown, length=wire.MAX_RESULT))
        reads += [
            narrowed_step.page_read(s.result, s.args["url"]) for s in steps.filter(key=key, tool="web_fetch")
        ]
        wanted = "; ".join(f"{blank.column} ({blank.words})" for blank in self.blanks)
        by = f", going by the note {self.settings.note}" if self.settings.note else ""
        schemas = {blank.column: blank.schema for blank in self.blanks}
        try:
            asked = narrowed_step.ask(
                self,
                lease,
                job=f"Read the next row of {self.table} and update it{by}. Fill in: {wanted}.",
                reads=reads,
                choices={"table_update": narrowed_step.update_schema(self, row, schemas)},
                tools=["web_fetch"] if self.settings.url_column else [],
                tidy=self._tidy,
            )
        except (NoValidStep, Overflow) as error:
            return self._skip(row.pk, str(error))
        values = asked.args["values"] | dict(pairs_in(self.settings.set))
        return as_asked(self.update(row, values, Options(then="filled")), asked)

    def _tidy(self, args: Args) -> Args:
        args = narrowed_step.without_nulls(args)
        if not isinstance(args.get("values"), dict):
            return args
        blanks = {name_key(blank.column): blank for blank in self.blanks}
        ours = {name_key(column) for column, _ in pairs_in(self.settings.set)}
        given = {name: value for name, value in args["values"].items() if name_key(name) not in ours}
        return args | {
            "values": {
                n: blanks[k].respelt(v) if (k := name_key(n)) in blanks else v for n, v in given.items()
            }
        }

    def after_filled(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            self.state.put(f"failing:{step.key}", None)
            # It still matches if the model knew no value, or the owner refused it.
            row = self.matching().filter(pk=step.args["row"]).first()
            self.state.put(f"filled:{step.key}", Filled(fingerprint=self._fingerprint(row)) if row else None)
        elif step.status == Step.Status.FAILED and step.error != wire.CONFLICT:
            self._count_failure(step, step.error)
        return ()

    def after_skipped(self, step: Step, result: Result | None) -> Calls:
        if not Filling.of(step).blameless:
            self._count_failure(step, step.args["reason"])
        return ()

    def _count_failure(self, step: Step, reason: str) -> None:
        if row := self.row(step.args["row"]):
            earlier, under = self.state.get(f"failing:{step.key}", Failing), self._circumstances(row)
            count = earlier.count + 1 if earlier and earlier.under == under else 1
            self.state.put(f"failing:{step.key}", Failing(count=count, under=under, reason=reason))

    def _report(self) -> Iterator[Call]:
        """Keeps one task that lists the rows that are set aside, for as long as there are any."""
        if self.run.steps.filter(key="aside").exists() or self.is_busy("aside"):
            return
        failing = {int(pk): fact for pk, fact in self.state.under("failing:row:", Failing).items()}
        rows = (row for batch in batches(failing) for row in self.matching().filter(pk__in=batch))
        aside = [row for row in rows if self._is_set_aside(row, failing[row.pk])]
        if not aside:
            yield from self.close("aside", "No row is set aside any more.")
        elif {row.pk for row in aside} - set((self.state.get("aside", Told) or Told()).rows):
            lines = [
                f"Row {row.pk}, {self._label(row)}: {failing[row.pk].reason}" for row in aside[-MAX_LISTED:]
            ]
            advice = f"Each failed {FAILURES_TO_TELL} times. Fill it in, or edit it to have it tried again."
            title = f"{self.run.agent} set aside {counted(len(aside), 'row')} of {self.table}"
            yield self.tell(
                "aside", title, "\n".join([advice, *lines]), fact=Told(rows=[row.pk for row in aside])
            )

    def _label(self, row: Row) -> str:
        return shorten(one_line(next(filter(None, map(as_text, self.cells(row).values())), "")), 80)


FILL = Routine(
    name="fill", about="Fill: have the model fill in columns, row by row", settings=FillSettings, steps=Fill
)
