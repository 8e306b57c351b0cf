"""The buttons under a brief: more like this entry, and less."""

from agents.actions import judging
from agents.models import Notice
from agents.queries.ranking import verdicts
from agents.routines.digest import written_in
from workspace.errors import Refused
from workspace.models import Change

DIRECTIONS = "👍 is for more like that entry, and 👎 for less."
# Telegram takes 100 buttons.
MOST_ENTRIES, IN_A_ROW = 48, 6
_SIGNS = {"more": "👍", "less": "👎"}


def _rows(notice: Notice) -> dict[str, int]:
    """Returns the rows that can be judged, by the numbers of their entries."""
    change = Change.objects.filter(pk=notice.key.removeprefix("brief:")).first() if notice.is_brief else None
    if not change or not (written := written_in(change.subject_id)).numbered:
        return {}
    ranked = {verdict.row for verdict in verdicts(written.entries[:MOST_ENTRIES])}
    return {str(number): pk for number, pk in enumerate(written.entries, 1) if pk in ranked}


def keyboard(notice: Notice) -> list[list[dict[str, str]]]:
    buttons = [
        {"text": f"{sign} {number}", "callback_data": f"{action} {number}:{notice.button_id}"}
        for number in _rows(notice)
        for action, sign in _SIGNS.items()
    ]
    return [buttons[start : start + IN_A_ROW] for start in range(0, len(buttons), IN_A_ROW)]


def press(notice: Notice, action: str) -> str:
    """Saves the judgement, and returns what to show for it."""
    wish, _, number = action.partition(" ")
    if wish not in _SIGNS or (row := _rows(notice).get(number)) is None:
        raise Refused("That button doesn't work any more.")
    judging.judge(row_id=row, wanted=wish == "more")
    return f"You will get {wish} like entry {number}."
