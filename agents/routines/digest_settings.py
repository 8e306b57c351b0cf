"""What the owner sets on a digest."""

from collections.abc import Iterator

from django import forms

from agents.routines import fields
from agents.routines.settings import Settings
from agents.tools.source_lists import SourceList
from policies.models import Access
from policies.scopes import Scope
from workspace import clock, preferences
from workspace.errors import Refused
from workspace.notes import checked_title


class TitleField(fields.NameField):
    def clean(self, value: object) -> str:
        try:
            return checked_title(f"{super().clean(value)} 0000-00-00 (100)").rsplit(" ", 2)[0]
        except Refused:
            raise forms.ValidationError("That leaves no room for the date.") from None


class DigestSettings(Settings):
    table = fields.TableField(label="Table to write up")
    query = fields.QueryField(label="Rows matching", help_text="Such as score>=3. Empty means all.")
    title = TitleField(
        label="Title of the notes", initial="Digest", help_text="Each is a new note, with the date added."
    )
    title_column = fields.ColumnsField(label="Column with the title", initial="title")
    url_column = fields.ColumnsField(
        label="Column with the address", initial="url", required=False, help_text=fields.OPTIONAL
    )
    text_column = fields.ColumnsField(label="Column with a summary", required=False)
    rank_column = fields.ColumnsField(
        label="Column to rank by", required=False, help_text="The highest number first. Empty means newest."
    )
    source_column = fields.ColumnsField(label="Column with the source", required=False)
    story_column = fields.ColumnsField(
        label="Column with the story",
        required=False,
        help_text="Rows that share one are one entry, which a later digest repeats only with news.",
    )
    group_column = fields.ColumnsField(label="Column with a heading to list it under", required=False)
    most = fields.LimitField("Most entries", 25, 200, "The rest are only counted.")
    summaries = fields.LimitField("Entries that the model sums up", 0, 200, "The best ones.", least=0)
    tell_owner = fields.SwitchField(label="Give me a task when it is ready", initial=True)

    def problems(self, scope: Scope) -> Iterator[str]:
        if not scope.may_create(Access.Kind.NOTE, self.todays_title()):
            yield f"Its scope doesn't let it write the notes “{self.title} *”."

    def source_list(self) -> SourceList | None:
        reads_pages = self.summaries and self.url_column
        return SourceList(table=self.table, column=self.url_column, owners=False) if reads_pages else None

    def todays_title(self) -> str:
        return f"{self.title} {clock.now().astimezone(preferences.zone()).date()}"
