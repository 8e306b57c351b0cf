from django import forms

from agents.routines import fields
from agents.routines.settings import Settings


class RankSettings(Settings):
    table = fields.TableField(label="Table to rank")
    note = fields.NoteField(
        label="Note with your interests",
        initial="Focus",
        help_text="One a line. What follows “Not of interest:” counts against a row.",
    )
    title_column = fields.ColumnsField(label="Column with the title", initial="title")
    text_column = fields.ColumnsField(label="Column with more text", required=False)
    wanted_column = fields.ColumnsField(
        label="Column with your yes or no",
        initial="wanted",
        help_text="More like this and Less like this fill it.",
    )
    fit_column = fields.output("the fit, from 0 to 100", "fit", required=True)
    score_column = fields.output("the score, from 1 to 5", "score", help_text=fields.OPTIONAL)
    interest_column = fields.output("the nearest interest", "interest", help_text=fields.OPTIONAL)
    like_column = fields.output("the nearest row that you liked", "like", help_text=fields.OPTIONAL)
    story_column = fields.output("the story", help_text="For news: rows that tell one story get one number.")
    days = fields.LimitField("Days for which a row is ranked again", 30, 3650, "Until it is in a digest.")
    query = fields.QueryField(label="Once ranked, in rows matching", help_text="Such as status=new.")
    set = fields.ValuesField(label="Then set", required=False, help_text="Like status: scored.")

    def check(self) -> None:
        if self.set and not self.query:
            raise forms.ValidationError({"query": "Say in which rows to set that, such as status=new."})
