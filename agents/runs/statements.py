"""The statements that the loop makes for every run and step, in plain SQL: the ORM is ten times as slow."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model
from django.db.models.expressions import RawSQL

from agents.models import Agent, ModelServer, Run
from policies.models import Access, Rule
from policies.scopes import Scope
from workspace import bulk, clock
from workspace.models import Column, Member, Memory, Note, Table

# It takes whole records, so that no field's change is missed. `+ 0` keeps MAX from walking through all ids.
_LOOK = """
    SELECT r.lease, (SELECT COUNT(*) FROM workspace_change WHERE changeset_id = r.changeset_id),
        (SELECT MAX(number) FROM agents_step WHERE run_id = r.id), m.id,
        (SELECT MAX(id + 0) FROM workspace_change WHERE kind = 'table'),
        (SELECT COUNT(*) FROM workspace_table WHERE NOT deleted),
        a.*, m.*, p.*, l.*, s.*, k.*, x.*
    FROM agents_run r
    JOIN agents_agent a ON a.id = r.agent_id
    JOIN workspace_member m ON m.id = a.member_id
    LEFT JOIN workspace_preferences p ON p.id = 1
    LEFT JOIN agents_limits l ON l.id = 1
    LEFT JOIN agents_modelserver s
        ON s.is_default OR s.id IN (a.server_id, (SELECT MIN(id) FROM agents_modelserver))
    LEFT JOIN agents_apikey k ON k.id = s.api_key_id
    LEFT JOIN policies_access x ON x.member_id = m.id
    WHERE r.id = %s"""
_OWN_RULES = "WHERE member_id = %s OR member_id IS NULL"
_READY = """
    SELECT r.id FROM agents_run r JOIN agents_agent a ON a.id = r.agent_id
    WHERE r.status IN ('queued', 'waiting') AND r.due_at <= %s AND NOT a.paused
        AND NOT EXISTS (SELECT 1 FROM workspace_preferences WHERE paused)
        AND (r.client <> '' OR NOT EXISTS (
            SELECT 1 FROM agents_run WHERE agent_id = a.id AND client = '' AND status = 'running'))"""
# The outer conditions are those that PostgreSQL checks again after waiting for another worker.
_CLAIM = f"""
    UPDATE agents_run SET status = 'running', notice = '', lane = '', started_at = COALESCE(started_at, %s),
        lease = %s, lease_until = %s, holder = %s
    WHERE id = %s AND lease = '' AND due_at IS NOT NULL AND id IN ({_READY} AND r.id = %s)"""
_RENEW = """
    UPDATE agents_run SET lease_until = %s, model_calls = model_calls + %s,
        invalid_replies = invalid_replies + %s, tokens_in = tokens_in + %s, tokens_out = tokens_out + %s,
        tokens_cached = tokens_cached + %s, model_seconds = model_seconds + %s,
        model_name = COALESCE(%s, model_name), retries = CASE WHEN %s > 0 THEN 0 ELSE retries END
    WHERE id = %s AND lease = %s"""


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Look:
    """How a run stands."""

    lease: str
    writes: int
    last_step: int  # Its number.
    stamp: list[Any] = field(repr=False)  # Differs once the owner has changed anything in its `Setup`.


@dataclass
class Usage:
    """What replies add to their run's totals."""

    calls: int = 0
    invalid: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    seconds: float = 0
    model_name: str | None = None


def look_at(run: Run) -> Look:
    with connection.cursor() as cursor:
        cursor.execute(_LOOK, [run.pk])
        rows = cursor.fetchall()
        lease, writes, last_step, member_id = rows[0][:4]
        cursor.execute(f"SELECT * FROM policies_rule {_OWN_RULES}", [member_id])
        return Look(lease, writes, last_step or 0, [row[3:] for row in rows] + cursor.fetchall())


def agents(own: int) -> list[Agent]:
    """Returns this agent and all that aren't deleted, sorted by name, with their members."""
    found = {agent.member_id: agent for agent in bulk.records(Agent, "ORDER BY id")}
    members = [member for member in bulk.records(Member, "ORDER BY key") if member.pk in found]
    for member in members:
        found[member.pk].member = member
    return [found[m.pk] for m in members if not m.deleted or found[m.pk].pk == own]


def rules(member: Member) -> list[Rule]:
    found = bulk.records(Rule, f'{_OWN_RULES} ORDER BY tool, "match", id', member.pk)
    for rule in found:
        rule.member = member if rule.member_id else None
    return found


def scope(member: Member) -> Scope:
    return Scope(bulk.records(Access, "WHERE member_id = %s ORDER BY id", member.pk))


def tables() -> list[Table]:
    """Returns every table with its columns, sorted by name."""
    columns = defaultdict(list)
    for column in bulk.records(Column, "WHERE NOT deleted ORDER BY id"):
        columns[column.table_id].append(column)
    for table in (found := bulk.records(Table, "WHERE NOT deleted ORDER BY key")):
        table.loaded_columns = columns[table.pk]
    return found


def note_titles() -> list[Note]:
    return bulk.records(
        Note, "WHERE NOT deleted ORDER BY key", columns="id, key, former_keys, title, title_untrusted"
    )


def memories(member: Member) -> list[Memory]:
    return bulk.records(Memory, "WHERE member_id = %s AND NOT deleted ORDER BY id DESC", member.pk)


def servers(preferred: int | None) -> list[ModelServer]:
    """Returns the preferred model if there is one, or else the default, or else the oldest."""
    return bulk.records(ModelServer, "ORDER BY id = %s DESC, is_default DESC, id LIMIT 1", preferred or 0)


def record(model: type[M], pk: int) -> M:
    """Returns the record with this id or, for settings that were never changed, one with the defaults."""
    return next(iter(bulk.records(model, "WHERE id = %s", pk)), None) or model(pk=pk)


def ready_ids() -> RawSQL:
    """Returns a subquery for the runs that a worker may take now: due, and with their agent free."""
    return RawSQL(_READY, [_stored(clock.now())])


def first_ready(column: Literal["agent_id", "lane"], value: int | str) -> int | None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"{_READY} AND r.{column} = %s ORDER BY r.id + 0 LIMIT 1", [_stored(clock.now()), value]
        )
        return next((pk for (pk,) in cursor.fetchall()), None)


def claim(run_id: int, token: str, until: datetime, holder: str) -> bool:
    """Gives the run this lease, if a worker may take it now."""
    now = _stored(clock.now())
    return bool(bulk.execute(_CLAIM, now, token, _stored(until), holder, run_id, now, run_id))


def renew_lease(run_id: int, token: str, until: datetime, usage: Usage) -> bool:
    """Prolongs the lease and adds to the run's totals. Returns False if the lease is someone else's."""
    return bool(bulk.execute(_RENEW, _stored(until), *vars(usage).values(), usage.calls, run_id, token))


def _stored(moment: datetime) -> Any:
    return Run._meta.get_field("due_at").get_db_prep_save(moment, connections[DEFAULT_DB_ALIAS])
