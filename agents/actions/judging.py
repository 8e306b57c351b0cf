"""More like this, and less like this."""

from django.db import transaction

from agents.models import Run
from agents.queries.ranking import ranker_of
from agents.runs import lifecycle
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Row
from workspace.rows import update_row

_WORDS = {
    True: ("yes", "More like this"),
    False: ("no", "Less like this"),
    None: ("", "Took back a judgement"),
}


@transaction.atomic
def judge(*, row_id: int, wanted: bool | None) -> None:
    """Saves the owner's yes or no, or with None takes it back, and has the table ranked again."""
    row = Row.live.select_for_update().filter(pk=row_id).first()
    if row is None or (ranker := ranker_of(row.table_id)) is None:
        raise Refused("That row is gone, or nothing ranks its table any more.")
    answer, label = _WORDS[wanted]
    update_row(
        row=row, values={ranker.settings.wanted_column: answer}, version=row.version, by=by_owner(label)
    )
    if not ranker.agent.runs.filter(
        status=Run.Status.QUEUED, trigger=Run.Trigger.SCHEDULE, steps=None
    ).exists():
        lifecycle.run_now(agent=ranker.agent)
