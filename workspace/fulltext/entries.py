"""What both databases' indexes are made of. An entry's id is three times its subject's, plus its kind."""

from collections.abc import Collection
from dataclasses import dataclass

from workspace.models import Change

KINDS = (Change.Kind.ROW, Change.Kind.NOTE, Change.Kind.TASK)
# Deleted rows stay in the index for undo, and one undone import can leave a million of them.
LIVE_ROW = """fulltext.rowid %% 3 = 0 AND EXISTS (
    SELECT 1 FROM workspace_row r JOIN workspace_table t ON t.id = r.table_id
    WHERE r.id = fulltext.rowid / 3 AND NOT r.deleted AND NOT t.deleted)"""

Stored = tuple[int, str, str]
"""An entry's id, its folded text, and the tags of its places."""


@dataclass(frozen=True)
class Places:
    """Where to look: in these tables and notes, and in the tasks from or to these members."""

    tables: Collection[int]
    notes: Collection[int]
    members: Collection[int]

    def tags(self) -> list[str]:
        groups = (("t", self.tables), ("n", self.notes), ("m", self.members))
        return [f"{letter}{pk}" for letter, pks in groups for pk in pks]
