"""What the owner sets for gather."""

from agents.routines import fields
from agents.routines.settings import Settings
from agents.tools.source_lists import SourceList


class GatherSettings(Settings):
    sources = fields.NoteField(
        label="Note with the sources", initial="Sources", help_text="A feed, a site or a list on each line."
    )
    table = fields.TableField(label="Table to add to")
    title_column = fields.output("the title", "title", required=True)
    url_column = fields.output("the address", "url", required=True)
    source_column = fields.output("the source", "source", help_text=fields.OPTIONAL)
    published_column = fields.output("the date", "published")
    text_column = fields.output(
        "the excerpt", help_text="The start of the item's text, where a feed gives one."
    )
    set = fields.ValuesField(label="Also set", required=False, help_text="On each new row, like status: new.")
    containing = fields.TextField(
        label="Only items containing",
        required=False,
        max_length=500,
        help_text="Words between commas, such as /jobs/ or python. One must be in the title or the address.",
    )
    find_feeds = fields.SwitchField(
        label="Read a site's feed in place of its page",
        initial=True,
        help_text="Turn it off if a page of listings leads to the site's blog.",
    )
    per_source = fields.LimitField(
        "Most from one source in a run",
        10,
        500,
        "The rest wait, but for a new source's items of over a week ago.",
    )
    per_run = fields.LimitField("Most in a run", 100, 5_000, "The sources take turns, and the rest wait.")
    hand_to = fields.TeammateField(label="Hand new rows to", required=False)

    def source_list(self) -> SourceList:
        return SourceList(table=self.table, note=self.sources)
