"""The rows that are ranked together: the new ones, the recent ones, and those that the owner has judged."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.llm import embeddings
from agents.meaning.interests import interests_in
from agents.meaning.jobs import Item, ModelFiles, Ranking
from agents.models import DigestedRow
from agents.routines.rank.settings import RankSettings
from workspace import clock
from workspace.bulk import batches
from workspace.models import Cell, Change, Column, Row, Table, Value
from workspace.notes import find_note
from workspace.row_matching import matching_rows
from workspace.text import as_text, fold, one_line, shorten

MOST_NEW, MOST_CURRENT, MOST_JUDGED = 2000, 2500, 300
MAX_TITLE, MAX_TEXT = 300, 1000
BAND = 20  # The fits that share a score.
_ADDRESS = re.compile(r"https?://\S+")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x", "ja", "oui", "sí", "si", "👍"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "nein", "non", "👎"), False)
# An undo is in the owner's name, but puts back what an agent wrote.
_BY_OWNER = Q(change__author__is_owner=True, change__changeset__undoes=None)


def score_of(fit: float) -> int:
    return max(1, min(int(fit // BAND) + 1, 5))


def answer_in(text: str) -> bool | None:
    return _ANSWERS.get(fold(text).rstrip(".!"))


@dataclass(frozen=True)
class Stored:
    value: Value
    number: float | None
    change: int
    by_owner: bool


@dataclass
class Lead:
    row: Row
    settings: RankSettings
    is_new: bool  # It is due the settings' fixed cells.
    cells: dict[str, Stored] = field(default_factory=dict)
    # What the ranking found.
    fit: float = 0
    interest: str = ""
    like: str = ""
    story: int | str = ""

    def text(self, column: str) -> str:
        return as_text(self.cells[column].value).strip() if column in self.cells else ""

    def is_owners(self, column: str) -> bool:
        """Says whether the owner set this cell. A ranking that came back whole in an import is not theirs."""
        if not self.text(column) or not self.cells[column].by_owner:
            return False
        fit, score = (self.cells.get(name) for name in (self.settings.fit_column, self.settings.score_column))
        agree = fit and score and fit.number is not None and score_of(fit.number) == score.number
        return not (fit and score and agree and fit.change == score.change == self.cells[column].change)

    @property
    def stored_fit(self) -> float | None:
        return cell.number if (cell := self.cells.get(self.settings.fit_column)) else None

    @property
    def owners_fit(self) -> float | None:
        """Returns the fit that the owner's answer, score or own figure stands for."""
        if (answer := answer_in(self.text(self.settings.wanted_column))) is not None:
            return 100 * answer
        if self.is_owners(column := self.settings.score_column) and (score := self.cells[column].number):
            return (max(1, min(score, 5)) - 0.5) * BAND
        return self.stored_fit if self.is_owners(self.settings.fit_column) else None

    @property
    def item(self) -> Item:
        title, text = (
            one_line(_ADDRESS.sub(" ", self.text(name)))
            for name in (self.settings.title_column, self.settings.text_column)
        )
        fit = self.owners_fit
        wanted = None if fit is None or score_of(fit) == 3 else score_of(fit) > 3
        return Item(title[:MAX_TITLE], text[:MAX_TEXT], wanted)


class Pool:
    """`leads` are all of them, newest first but for the older judged ones; `current` leaves those out."""

    def __init__(
        self, settings: RankSettings, table: Table, columns: list[Column], *, wish: str | None = None
    ) -> None:
        """Reads the rows. `wish` stands in for the text of the note."""
        note = find_note(settings.note)
        self.settings, self.wish = settings, (note.body if note else "") if wish is None else wish
        self.interests = interests_in(self.wish)
        self._columns = {column.name: column for column in columns if column.name in settings.columns_used()}
        self.untrusted = False

        rows = Row.live.filter(table=table).order_by("-pk")
        matching = matching_rows(table, settings.query, columns=columns).rows if settings.set else rows.none()
        new = _ids(matching.order_by("-pk"), MOST_NEW)
        unranked = rows.exclude(pk__in=self._cells(settings.fit_column).exclude(number=None).values("row"))
        since = clock.now() - timedelta(days=settings.days)
        added = Change.objects.filter(kind=Row.KIND, subject_id=OuterRef("pk"), version=1, at__gte=since)
        recent = rows.filter(Exists(added), updated_at__gte=since)
        current = list(dict.fromkeys([*new, *_ids(unranked, MOST_NEW), *_ids(recent, MOST_CURRENT)]))[
            :MOST_CURRENT
        ]
        self._is_full = unranked.count() > MOST_NEW or matching.count() > MOST_NEW

        said = self._cells(settings.wanted_column) | self._cells(settings.score_column).filter(_BY_OWNER)
        judged = (
            said.filter(row__deleted=False, head__gt="").order_by("-change").values_list("row", flat=True)
        )
        self.current = self._read(sorted(current, reverse=True), set(new))
        self.leads = self.current + self._read(sorted(set(judged[:MOST_JUDGED]) - set(current)), set())

    def _cells(self, column: str) -> QuerySet[Cell]:
        return Cell.objects.filter(column=self._columns[column]) if column else Cell.objects.none()

    def _read(self, ids: Iterable[int], new: set[int]) -> list[Lead]:
        leads: dict[int, Lead] = {}
        names = {column.pk: name for name, column in self._columns.items()}
        for batch in batches(ids):
            rows = Row.objects.in_bulk(batch)
            leads |= {pk: Lead(rows[pk], self.settings, pk in new) for pk in batch}
            cells = Cell.objects.filter(row__in=batch, column__in=names).annotate(by_owner=_BY_OWNER)
            for pk, column, untrusted, value, number, change, by_owner in cells.values_list(
                "row", "column", "untrusted", "value", "number", "change", "by_owner"
            ):
                leads[pk].cells[names[column]] = Stored(value, number, change, by_owner)
                self.untrusted |= untrusted
        return list(leads.values())

    def suited_model(self) -> embeddings.Embedder | None:
        return embeddings.suited_to(
            self.wish, [lead.item.whole for lead in self.leads[: embeddings.TEXTS_SAMPLED]]
        )

    def rank(self, model: ModelFiles | None) -> None:
        """Notes on each lead what the ranking finds."""
        items = [lead.item for lead in self.leads]
        in_stories = len(self.current) if self.settings.story_column else 0
        ranked = Ranking(model, items, self.interests, in_stories).answer()
        # A story is known by its oldest row, which stays the same as others join it.
        oldest = {found.story: lead.row.pk for lead, found in zip(self.leads, ranked, strict=True)}
        for lead, found in zip(self.leads, ranked, strict=True):
            lead.fit = found.fit if lead.owners_fit is None else lead.owners_fit
            lead.interest = shorten(found.interest, MAX_TITLE)
            lead.like = "" if found.like is None else items[found.like].title
            lead.story = "" if found.story is None else oldest[found.story]

    def briefed(self) -> set[int]:
        """Returns the current rows that a digest has covered."""
        ids = batches(lead.row.pk for lead in self.current)
        return {
            pk
            for batch in ids
            for pk in DigestedRow.objects.filter(row__in=batch).values_list("row", flat=True)
        }

    def caveat(self) -> str:
        lines = [] if self.interests.wanted else [f"{self.settings.note} names no interest yet."]
        return " ".join([*lines, *["More rows wait for the next run."] * self._is_full])


def _ids(rows: QuerySet[Row], most: int) -> list[int]:
    return list(rows.prefetch_related(None).values_list("pk", flat=True)[:most])
