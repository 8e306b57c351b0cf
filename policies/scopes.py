"""What an agent may read and write."""

from collections.abc import Sequence
from dataclasses import dataclass

from policies.models import Access
from policies.patterns import name_pattern
from workspace.models import Column, Member, Note, Table
from workspace.text import name_key


@dataclass(frozen=True)
class Scope:
    """What one agent may read and write. With no lines, that is everything. Writing includes reading."""

    lines: Sequence[Access] = ()

    def columns(self, table: Table, *, write: bool = False) -> list[Column]:
        """Returns the table's columns that are in scope. With none, the table is out of scope."""
        lines = self._covering(Access.Kind.TABLE, table.key, table.former_keys, write)
        if not self.lines or any(not line.columns for line in lines):
            return table.columns
        listed = {name_key(name) for line in lines for name in line.columns}
        return [column for column in table.columns if listed.intersection([column.key, *column.former_keys])]

    def has_note(self, note: Note, *, write: bool = False) -> bool:
        return not self.lines or bool(self._covering(Access.Kind.NOTE, note.key, note.former_keys, write))

    def may_create(self, kind: Access.Kind, name: str) -> bool:
        return not self.lines or bool(self._covering(kind, name_key(name), [], True))

    def names(self, subject: Table | Note) -> bool:
        """Says whether a line that allows writing spells out the name of this table or note."""
        lines = self._covering(Access.Kind(subject.KIND), subject.key, subject.former_keys, True)
        return any(name_pattern(line.name).exact for line in lines)

    def includes(self, other: "Scope") -> bool:
        """Says whether each line of the other scope lies within one of this one's."""

        def within(theirs: Access, mine: Access) -> bool:
            columns = set(map(name_key, theirs.columns))
            return not mine.columns or (bool(columns) and columns <= set(map(name_key, mine.columns)))

        def covered(line: Access) -> bool:
            mine = self._covering(Access.Kind(line.kind), name_key(line.name), [], line.write)
            return any(within(line, one) for one in mine)

        return not self.lines or (bool(other.lines) and all(map(covered, other.lines)))

    def _covering(self, kind: Access.Kind, key: str, former_keys: Sequence[str], write: bool) -> list[Access]:
        def covers(line: Access) -> bool:
            pattern = name_pattern(line.name)
            return pattern.matches(key) or (pattern.exact and any(map(pattern.matches, former_keys)))

        return [
            line for line in self.lines if line.kind == kind and (line.write or not write) and covers(line)
        ]


def scope_of(member: Member) -> Scope:
    return Scope(list(Access.objects.filter(member=member)))
