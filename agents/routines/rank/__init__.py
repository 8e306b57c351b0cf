"""Rank: how well each row fits the owner's interests, with no language model."""

from collections.abc import Iterator
from dataclasses import replace

from agents.drivers.driver import Call
from agents.llm import embeddings
from agents.models import Step
from agents.routines.fields import pairs_in
from agents.routines.rank.pool import Lead, Pool, score_of
from agents.routines.rank.settings import RankSettings
from agents.routines.routine import Routine
from agents.routines.state import digest_of
from agents.routines.turn import Calls, Turn, declined, in_columns
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.runs.options import Options, Record
from agents.tools.results import Result
from workspace.models import Value
from workspace.text import as_text, counted

DOWNLOAD_SECONDS = 120
LEAST_MOVE = 1  # A smaller change of fit isn't worth a version of the row.


class Basis(Record):
    """A digest of all that the ranking goes by. While it stays the same, so does a ranked row's fit."""

    digest: str


class Refusal(Record):
    """The owner didn't want this row changed, as it stood at that version."""

    version: int


class Ranking(Options):
    basis: str = ""  # On a run's last update.


class Rank(Turn[RankSettings]):
    def next_calls(self, lease: Lease) -> Calls:
        if self.steps("ranked").filter(status=Step.Status.DENIED, approval=None).exists():
            raise RunFailed(f"A rule doesn't let it change the rows of {self.table}.")
        if self.carries_on or self.steps("ranked").exists():
            return ()
        if not (read := self.run.steps.filter(key="rows").first()):
            return [self.read_note(self.settings.note), self.read_rows(self.settings.query, 10, Options())]
        pool = Pool(self.settings, self.table, self.columns)
        if not pool.leads:
            return ()
        if suited := pool.suited_model():
            suited.fetch(wait=DOWNLOAD_SECONDS)
        model = embeddings.at_hand(suited)
        judged = [(lead.row.pk, lead.item.wanted) for lead in pool.leads if lead.item.wanted is not None]
        basis = digest_of(pool.interests, sorted(judged), model and model.name, vars(self.settings))
        pool.rank(model)
        with lease.writing():
            if pool.untrusted:
                lifecycle.distrust(self.run)
            if remark := " ".join(filter(None, [embeddings.shortfall(suited, model), pool.caveat()])):
                self.remark(read, remark)
        calls = list(self._updates(pool, again=self.state.get("basis", Basis) != Basis(digest=basis)))
        if calls:
            last = Ranking.read(calls[-1].options.stored() if calls[-1].options else {})
            calls[-1] = replace(calls[-1], options=replace(last, basis=basis))
        return calls

    def _updates(self, pool: Pool, *, again: bool) -> Iterator[Call]:
        leads, busy, refused = pool.current, self.busy(), self.state.under("refused:row:", Refusal)
        closed = pool.briefed()
        for lead in reversed(leads):
            row = lead.row
            if f"row:{row.pk}" in busy or refused.get(str(row.pk)) == Refusal(version=row.version):
                continue
            is_edited = row.updated_by_id != self.run.agent.member_id
            values: dict[str, Value] = {self.settings.story_column: lead.story}
            if lead.is_new or lead.stored_fit is None or (row.pk not in closed and (again or is_edited)):
                values |= self._ranking(lead)
            values = {name: value for name, value in in_columns(values).items() if not lead.is_owners(name)}
            if lead.is_new:
                values |= pairs_in(self.settings.set)
            if changed := {
                name: value for name, value in values.items() if as_text(value) != lead.text(name)
            }:
                yield self.update(row, changed, Options(then="ranked"))

    def _ranking(self, lead: Lead) -> dict[str, Value]:
        settings, fit, stored = self.settings, lead.fit, lead.stored_fit
        if stored is not None and (lead.is_owners(settings.fit_column) or abs(fit - stored) < LEAST_MOVE):
            fit = stored
        return {
            settings.fit_column: int(fit) if fit == int(fit) else fit,
            settings.score_column: score_of(fit),
            settings.interest_column: lead.interest,
            settings.like_column: lead.like,
        }

    def after_ranked(self, step: Step, result: Result | None) -> Calls:
        options = Ranking.of(step)
        if declined(step):
            self.state.put(f"refused:{step.key}", Refusal(version=options.version))
        if options.basis and step.status != Step.Status.CANCELLED:
            self.state.put("basis", Basis(digest=options.basis), undoable=True)
        return ()

    def outcome(self) -> str:
        count = self.steps("ranked").filter(status=Step.Status.DONE).count()
        return (
            f"Ranked {counted(count, 'row')} of {self.table}."
            if count
            else f"Nothing new in {self.table} to rank."
        )


RANK = Routine(
    name="rank",
    about="Rank: score each row against your interests, and learn from what you liked",
    settings=RankSettings,
    steps=Rank,
)
