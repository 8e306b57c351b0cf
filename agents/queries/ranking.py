"""What pages show of a ranking: who ranks a table, why a row has its fit, and what would come first."""

from collections.abc import Iterable
from dataclasses import dataclass

from agents.llm import embeddings
from agents.models import Agent
from agents.routines.digest_entries import href_of
from agents.routines.rank import RANK
from agents.routines.rank.pool import Pool, answer_in
from agents.routines.rank.settings import RankSettings
from agents.routines.setup import problems_with, settings_and_table
from policies.scopes import Scope
from workspace.models import Row, Table
from workspace.text import as_text

PREVIEWED = 8


@dataclass(frozen=True)
class Ranker:
    agent: Agent
    settings: RankSettings
    table: Table


@dataclass(frozen=True)
class Verdict:
    """A row as its buttons show it."""

    row: int
    title: str
    wanted: bool | None
    fit: str = ""
    interest: str = ""
    like: str = ""
    links: str = ""  # The addresses in it, as a digest links to them, between spaces.


@dataclass(frozen=True)
class Preview:
    first: list[Verdict]
    wanted: list[str]
    unwanted: list[str]
    shortfall: str


def rankers() -> list[Ranker]:
    """Returns the agents that rank a table, less those whose table, note or columns are missing."""
    found = ((agent, *settings_and_table(agent)) for agent in Agent.live.filter(routine=RANK.name))
    return [
        Ranker(agent, settings, table)
        for agent, settings, table in found
        if table and isinstance(settings, RankSettings) and not any(problems_with(settings, table, Scope()))
    ]


def ranker_of(table_id: int) -> Ranker | None:
    return next((ranker for ranker in rankers() if ranker.table.pk == table_id), None)


def verdicts(ids: Iterable[int]) -> list[Verdict]:
    """Returns those of the rows that are in a ranked table, in the same order."""
    ids, by_table = list(ids), {ranker.table.pk: ranker for ranker in reversed(rankers())}
    rows = Row.live.filter(table__in=by_table).prefetch_related("cells").in_bulk(ids)
    return [_verdict(rows[pk], by_table[rows[pk].table_id]) for pk in ids if pk in rows]


def _verdict(row: Row, ranker: Ranker) -> Verdict:
    cells, settings = (
        {name: as_text(value) for name, value in row.values(ranker.table.columns).items()},
        ranker.settings,
    )
    return Verdict(
        row=row.pk,
        title=cells[settings.title_column] or f"Row {row.pk}",
        wanted=answer_in(cells[settings.wanted_column]),
        fit=cells[settings.fit_column],
        interest=cells.get(settings.interest_column, ""),
        like=cells.get(settings.like_column, ""),
        links=" ".join(filter(None, (href_of(text) for text in cells.values() if " " not in text))),
    )


def preview(ranker: Ranker, wish: str | None = None) -> Preview:
    """Ranks the recent rows by `wish` in place of the note, and writes nothing. Judged rows are left out."""
    pool = Pool(ranker.settings, ranker.table, ranker.table.columns, wish=wish)
    model = embeddings.at_hand(suited := pool.suited_model())
    pool.rank(model)
    briefed, unjudged = pool.briefed(), [lead for lead in pool.current if lead.owners_fit is None]
    shown = [lead for lead in unjudged if lead.row.pk not in briefed] or unjudged
    best = {lead.story or lead.row.pk: lead for lead in sorted(shown, key=lambda lead: lead.fit)}.values()
    first = [
        Verdict(
            lead.row.pk,
            lead.item.title or f"Row {lead.row.pk}",
            None,
            str(lead.fit),
            lead.interest,
            lead.like,
        )
        for lead in sorted(best, key=lambda lead: -lead.fit)[:PREVIEWED]
    ]
    return Preview(first, pool.interests.wanted, pool.interests.unwanted, embeddings.shortfall(suited, model))
