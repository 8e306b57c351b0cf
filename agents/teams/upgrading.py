"""Upgrading a Research desk whose Analyst asks the language model. What the owner changed stays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from django.db import transaction

from agents.actions.members import save_agent
from agents.models import Agent, Run, Schedule, Step
from agents.models.runs import OPEN
from agents.routines.digest_settings import DigestSettings
from agents.routines.fields import pairs_in
from agents.routines.fill import FillSettings
from agents.routines.setup import settings_and_table
from agents.runs import lifecycle
from agents.runs.schedules import save_schedule
from agents.teams.starters import starter_specs
from policies.models import Access, Rule
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Member, Table, named
from workspace.tables import add_column
from workspace.text import names_in

_OLD_ROLE = "You score and summarise the leads. The score is 5 when an article is squarely about an interest"
_OLD_ENDING = "on what the article says."


@dataclass
class Plan:
    table: Table
    changes: list[str] = field(default_factory=list)  # In words.
    deeds: list[Callable[[], object]] = field(default_factory=list)

    def add(self, words: str, deed: Callable[[], object]) -> None:
        self.changes.append(words)
        self.deeds.append(deed)

    def column(self, name: str) -> str:
        """Returns what the column of that name is called now, or "" if it is gone."""
        return str(named(self.table.columns, name) or "")


@transaction.atomic
def upgrade() -> Plan:
    if (found := plan()) is None:
        raise Refused("There is no Research desk to upgrade.")
    for deed in found.deeds:
        deed()
    return found


def plan() -> Plan | None:
    """Returns what an upgrade would change, or None if there is nothing to upgrade."""
    analyst = Agent.live.filter(member=named(Member.live.all(), "Analyst") or 0, routine="fill").first()
    old, table = settings_and_table(analyst) if analyst else (None, None)
    if not (analyst and table and isinstance(old, FillSettings) and old.note):
        return None
    found = Plan(table)
    title, summary, score = map(found.column, ("title", "summary", "score"))
    asked = dict(pairs_in(old.columns))
    if not title or score not in asked:
        return None
    # A column of the owner's own that has one of these names is left to them.
    wanted = ["fit", "wanted", "story", "interest", "like", *["score"] * (asked[score] != "1-5")]
    new = {name: _free(name, lambda one: named(table.columns, one)) for name in wanted}
    found.add(f"{table} gets the columns {', '.join(new.values())}.", lambda: _add_columns(table, new))
    own = {name: kind for name, kind in asked.items() if name != summary and (name, kind) != (score, "1-5")}
    if own:
        name = _free("Annotator", lambda one: named(Member.live.all(), one))
        words = f"A new agent, {name}, goes on filling {', '.join(own)} with the language model, each day."
        found.add(words, lambda: _add_annotator(analyst.pk, name, old, own))
    columns = {"score": score, "title": title, "text": summary} | new
    found.add(
        f"{analyst} ranks the leads by {old.note} with a small embedding model, downloaded once, and "
        "no longer with the language model. It replaces the scores that it gave, but none of yours, and "
        "leaves summaries alone.",
        lambda: _rank(analyst, old, columns),
    )
    for writer in Agent.live.filter(routine="digest"):
        settings, its_table = settings_and_table(writer)
        if its_table == table and isinstance(settings, DigestSettings) and writer.team_id == analyst.team_id:
            _plan_brief(found, writer, settings, columns, analyst)
    return found


def _free(name: str, find: Callable[[str], object]) -> str:
    return next(one for one in (f"{name} {n}" if n > 1 else name for n in count(1)) if not find(one))


def _add_columns(table: Table, names: dict[str, str]) -> None:
    by = by_owner("Upgraded Research desk")
    for name in names.values():
        table.refresh_from_db()
        add_column(table=table, name=name, version=table.version, by=by)


def _widen(agent: Agent, table: str, columns: list[str], *, write: bool) -> None:
    if Access.objects.filter(member=agent.member).exists():
        Access.objects.create(
            member=agent.member,
            kind=Access.Kind.TABLE,
            name=table,
            write=write,
            columns=list(filter(None, columns)),
        )


def _copy(records: list[Rule] | list[Access], to: Member) -> None:
    for record in records:
        record.pk, record.member = None, to
        record.save()


def _add_annotator(analyst_id: int, name: str, old: FillSettings, columns: dict[str, str]) -> None:
    agent = Agent.objects.get(pk=analyst_id)
    analyst, agent.pk = agent.member, None
    asked = "\n".join(f"{column}: {kind}" for column, kind in columns.items())
    agent.routine_settings = vars(old) | {"columns": asked, "query": f"{next(iter(columns))}=", "set": ""}
    save_agent(agent=agent, name=name)
    _copy(list(Access.objects.filter(member=analyst)), agent.member)
    _copy(list(analyst.rules.all()), agent.member)
    save_schedule(schedule=Schedule(agent=agent, when="daily 15:00"))


def _rank(analyst: Agent, old: FillSettings, columns: dict[str, str]) -> None:
    for run in analyst.runs.filter(status__in=OPEN).exclude(routine=""):
        lifecycle.end_run(run=run, status=Run.Status.STOPPED)
    lifecycle.drop_steps(Step.objects.filter(run__agent=analyst, run__routine="fill"))
    if analyst.role.startswith(_OLD_ROLE) and analyst.role.endswith(_OLD_ENDING):
        analyst.role = starter_specs()["research-desk"]["agents"][1]["role"]
    analyst.routine = "rank"
    analyst.routine_settings = {f"{part}_column": name for part, name in columns.items()}
    analyst.routine_settings |= {
        "table": old.table,
        "note": old.note,
        "query": old.query,
        "set": old.query and old.set,
    }
    save_agent(agent=analyst, name=analyst.name)
    _widen(analyst, old.table, [columns[part] for part in ("title", "text", "wanted")], write=False)
    _widen(
        analyst,
        old.table,
        [columns[part] for part in ("fit", "score", "story", "interest", "like")],
        write=True,
    )
    lifecycle.run_now(agent=analyst)


def _plan_brief(
    found: Plan, writer: Agent, old: DigestSettings, columns: dict[str, str], analyst: Agent
) -> None:
    # A bar of the owner's own stays as it is.
    bar = "" if names_in(old.query, columns["score"]) else f"{columns['score']}>=3"
    settings = {
        "query": " ".join(filter(None, [old.query, bar, f"{columns['wanted']}!=no"])),
        "rank_column": columns["fit"] if old.rank_column == found.column("score") else old.rank_column,
        "source_column": old.source_column or found.column("source"),
        "story_column": old.story_column or columns["story"],
        "group_column": old.group_column or columns["interest"],
        "summaries": old.summaries or starter_specs()["research-desk"]["agents"][2]["routine"]["summaries"],
    }
    fetching = Rule.objects.filter(tool="web_fetch")
    rules = list(
        fetching.filter(member=analyst.member).exclude(
            match__in=fetching.filter(member=writer.member).values("match")
        )
    )

    def change() -> None:
        writer.routine_settings = vars(old) | settings
        save_agent(agent=writer, name=writer.name)
        read = [columns[part] for part in ("fit", "score", "wanted", "story", "interest")]
        _widen(writer, old.table, [*read, found.column("source")], write=False)
        _copy(rules, writer.member)

    pages = f" It gets {analyst}'s rules for reading articles." if rules else ""
    found.add(
        f"{writer} lists each story once, under your interests, from the leads matching "
        f"“{settings['query']}”, and has the language model sum up the best {settings['summaries']}.{pages}",
        change,
    )
