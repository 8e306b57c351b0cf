"""What the owner and the agents share. Only the functions in this package write to these models."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q

from workspace import clock
from workspace.text import name_key

Value = str | int | float | bool
M = TypeVar("M", bound=models.Model)


class LiveManager(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(deleted=False)


class Deletable(models.Model):
    """A record that deleting only hides, so that history and undo can still refer to it."""

    deleted = models.BooleanField(default=False)

    objects: ClassVar[models.Manager[Self]] = models.Manager()
    live: ClassVar[LiveManager[Self]] = LiveManager()

    class Meta:
        abstract = True


class Named(Deletable):
    """A record found by its name's key. Earlier keys are kept, so a rename can't slip it past a rule."""

    key = models.TextField(editable=False)
    former_keys = models.JSONField(default=list, editable=False)

    class Meta:
        abstract = True

    def keys_for(self, name: str) -> dict[str, Any]:
        """Returns the `key` and `former_keys` to store when it takes `name`."""
        key = name_key(name)
        former = [old for old in dict.fromkeys([*self.former_keys, self.key]) if old != key]
        return {"key": key, "former_keys": former}

    def rekey(self, name: str) -> None:
        vars(self).update(self.keys_for(name))


N = TypeVar("N", bound=Named)


def named(things: Iterable[N], name: str) -> N | None:
    """Returns the one that has this name or, failing that, had it."""
    key, things = name_key(name), list(things)
    now = (thing for thing in things if thing.key == key)
    return next(now, None) or next((thing for thing in things if key in thing.former_keys), None)


class Member(Named):
    """The owner or an agent."""

    name = models.TextField()
    is_owner = models.BooleanField(default=False)
    # It stands for programs outside, which make calls of their own. Nothing here can give it work.
    is_client = models.BooleanField(default=False, db_default=False)

    class Meta:
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(deleted=False), name="member_name"),
            models.UniqueConstraint(fields=["is_owner"], condition=Q(is_owner=True), name="one_owner"),
            models.UniqueConstraint(
                fields=["is_client"], condition=Q(is_client=True, deleted=False), name="one_client"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Changeset(models.Model):
    """The changes of one run, one import or one edit: the unit of undo."""

    author = models.ForeignKey(Member, models.PROTECT, related_name="+")
    label = models.TextField()
    created_at = models.DateTimeField(default=clock.now)
    untrusted = models.BooleanField(default=False)
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="undos")
    # An import that is still writing its rows, out of sight, or that was killed while it did.
    unfinished = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(unfinished=True), name="unfinished_changesets")]


class Change(models.Model):
    """One write. `before` is None for a creation and `after` for a deletion; both hold only what changed.

    Their keys are, for a row, column ids; for a table, `name` and `columns` (pairs of id and name); for a
    note, `title` and `body`, or `length` before and `append` after; for a task or a memory, its fields.
    Both are empty when only its trust changed.
    """

    class Kind(models.TextChoices):
        TABLE = "table"
        ROW = "row"
        NOTE = "note"
        TASK = "task"
        MEMORY = "memory"

    changeset = models.ForeignKey(Changeset, models.PROTECT, related_name="changes")
    author = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(default=clock.now)
    kind = models.CharField(max_length=8, choices=Kind)
    subject_id = models.BigIntegerField()
    version = models.PositiveIntegerField()
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    # What was untrusted until this write: a row's column ids, or the names of another record's flags.
    # For a new row, the columns whose text was untrusted before the owner imported it.
    untrusted_before = models.JSONField(default=list, db_column="marks_before")
    untrusted = models.BooleanField(default=False)
    # Not a foreign key: the workspace knows nothing of runs, and its history outlives their steps.
    step_id = models.BigIntegerField(null=True)
    source = models.TextField(blank=True, db_default="", help_text="The address of the page behind it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "subject_id", "version"], name="one_change_a_version")
        ]


class Versioned(Deletable):
    """A record that has a change for each of its versions."""

    KIND: ClassVar[Change.Kind]
    TRUST_FLAGS: ClassVar[tuple[str, ...]] = ("untrusted",)

    version = models.PositiveIntegerField(default=1)
    updated_by = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True


class Table(Named, Versioned):
    KIND = Change.Kind.TABLE

    name = models.TextField()
    row_count = models.PositiveIntegerField(default=0)
    untrusted = models.BooleanField(default=False, help_text="Its names were chosen after untrusted text.")

    loaded_columns: list["Column"] | None = None  # Set by `workspace.tables`, which reads them with it.

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["key"], condition=Q(deleted=False), name="table_name")]

    def __str__(self) -> str:
        return self.name

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("fields"):
            self.loaded_columns = None
        super().refresh_from_db(*args, **kwargs)

    @property
    def columns(self) -> list["Column"]:
        """Returns its columns in order, but no dropped ones. Prefetch `all_columns` when listing tables."""
        every = self.all_columns.all() if self.loaded_columns is None else self.loaded_columns
        return [column for column in every if not column.deleted]


class Column(Named):
    table = models.ForeignKey(Table, models.CASCADE, related_name="all_columns")
    name = models.TextField()
    spelling = models.TextField(
        db_default="", default="", help_text="The owner's, for cells that read two ways."
    )
    currency_column = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Has the currency of its bare amounts.",
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["table", "key"], condition=Q(deleted=False), name="column_name")
        ]

    def __str__(self) -> str:
        return self.name


class Row(Versioned):
    KIND = Change.Kind.ROW
    TRUST_FLAGS = ()  # Its cells carry them.

    table = models.ForeignKey(Table, models.CASCADE, related_name="rows", db_index=False)

    loaded_cells: list["Cell"] | None = None  # Set by `workspace.rows`, which reads them with it.

    class Meta:
        indexes = [models.Index(fields=["table", "id"], condition=Q(deleted=False), name="live_rows")]

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("fields"):
            self.loaded_cells = None
        super().refresh_from_db(*args, **kwargs)

    @property
    def all_cells(self) -> Iterable["Cell"]:
        return self.cells.all() if self.loaded_cells is None else self.loaded_cells

    def values(self, columns: list[Column]) -> dict[str, Value]:
        """Returns its cells by column name, an empty one as "". Prefetch `cells` when listing rows."""
        stored = {cell.column_id: cell.value for cell in self.all_cells}
        return {column.name: stored.get(column.pk, "") for column in columns}


class Cell(models.Model):
    """One row's value in one column. A cell that was never filled has no record."""

    HEAD = 100

    row = models.ForeignKey(Row, models.CASCADE, related_name="cells", db_index=False)
    column = models.ForeignKey(Column, models.CASCADE, related_name="+", db_index=False)
    value = models.JSONField()
    folded = models.TextField()
    # The start of `folded`: PostgreSQL refuses to index a long text.
    head = models.CharField(max_length=HEAD)
    # These three are its Meaning.
    number = models.FloatField(null=True)
    unit = models.TextField(db_default="")
    shows = models.TextField(db_default="")
    change = models.ForeignKey(Change, models.PROTECT, related_name="+", db_index=False)
    untrusted = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["row", "column"], name="one_cell")]
        indexes = [
            models.Index(fields=["column", "head", "row"], name="cell_text"),
            models.Index(fields=["column", "number", "row"], name="cell_number"),
        ]


class Tally(models.Model):
    """How many filled cells of a column's live rows have this unit, and show this of its spelling."""

    column = models.ForeignKey(Column, models.CASCADE, related_name="+", db_index=False)
    unit = models.TextField()
    shows = models.TextField()
    count = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["column", "unit", "shows"], name="one_tally")]


class Note(Named, Versioned):
    KIND = Change.Kind.NOTE
    TRUST_FLAGS = ("untrusted", "title_untrusted")

    title = models.TextField()
    body = models.TextField(blank=True)
    untrusted = models.BooleanField(default=False)
    # Titles reach every agent's prompt, so they have a flag apart from the body's.
    title_untrusted = models.BooleanField(default=False)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["key"], condition=Q(deleted=False), name="note_title")]

    def __str__(self) -> str:
        return self.title


class Task(Versioned):
    """A piece of work for a member. Whether it is under way or waits is stored only with its run."""

    KIND = Change.Kind.TASK

    class Status(models.TextChoices):
        TODO = "todo", "To do"
        DONE = "done"
        CANCELLED = "cancelled"

    title = models.TextField()
    details = models.TextField(blank=True)
    assignee = models.ForeignKey(Member, models.PROTECT, related_name="tasks")
    creator = models.ForeignKey(Member, models.PROTECT, related_name="+")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="handoffs")
    status = models.CharField(max_length=10, choices=Status, default=Status.TODO, db_index=True)
    result = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)
    untrusted = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["updated_at"], name="task_updated")]

    def __str__(self) -> str:
        return self.title


class Memory(Versioned):
    KIND = Change.Kind.MEMORY

    member = models.ForeignKey(Member, models.PROTECT, related_name="memories")
    text = models.TextField()
    untrusted = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.text


class Preferences(models.Model):
    """The owner's settings: one record."""

    zone = models.TextField(blank=True, help_text="Empty means this computer's time zone.")
    locale = models.TextField(blank=True, db_default="", default="", help_text="Empty means this computer's.")
    paused = models.BooleanField(default=False, help_text="No agent runs while this is set.")


class ExportedText(models.Model):
    """Untrusted text that left in a table's export, which an import must not make the owner's."""

    digest = models.BigIntegerField(primary_key=True)


class Confirmation(models.Model):
    """A write that found these cells already right. It leaves no change, but an undo must respect it."""

    changeset = models.ForeignKey(Changeset, models.CASCADE, related_name="+", db_index=False)
    row = models.ForeignKey(Row, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField(help_text="The row's, before that write.")
    columns = models.JSONField(help_text="Their ids, as changes record them.")
