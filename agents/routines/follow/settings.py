"""What the owner sets for follow."""

from django import forms

from agents.routines import fields
from agents.routines.settings import Settings
from agents.tools.source_lists import SourceList
from agents.web.selection import NotSelected, check_selector

LISTED, GONE = "listed", "gone"


class FollowSettings(Settings):
    sources = fields.NoteField(
        label="Note with the listings", initial="Listings", help_text="The first page of one on each line."
    )
    table = fields.TableField(label="Table to keep")
    columns = fields.ValuesField(
        label="Columns to fill",
        initial="title: title\nurl: url\nprice: price",
        help_text="A column and its field on each line, like size: m². `tholos read_page` lists the fields.",
    )
    status_column = fields.output("whether it is listed or gone", "status", help_text=fields.OPTIONAL)
    entries = fields.TextField(
        label="Entries",
        required=False,
        max_length=500,
        help_text="A CSS selector or a JSONPath for them. Empty means the page's main list.",
    )
    pages = fields.LimitField("Most pages of one listing", 5, 50)
    hand_to = fields.TeammateField(label="Hand new rows to", required=False)

    def check(self) -> None:
        if not {"title", "url"} & set(self.wanted().values()):
            raise forms.ValidationError({"columns": "One column must take the title or the url."})
        try:
            if self.entries:
                check_selector(self.entries)
        except NotSelected as error:
            raise forms.ValidationError({"entries": str(error)}) from None

    def wanted(self) -> dict[str, str]:
        """Returns each column's field. Without one, that has the column's name."""
        return {column: (key or column).lower() for column, key in fields.pairs_in(self.columns)}

    def source_list(self) -> SourceList:
        return SourceList(table=self.table, note=self.sources)
