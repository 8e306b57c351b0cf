"""The settings of each routine. The admin and team files both go through these forms."""

from typing import Any, ClassVar

from django import forms

from agents.routines.fields import (
    BlanksField,
    ColumnsField,
    ListField,
    NameField,
    NoteField,
    QueryField,
    TableField,
    TeammateField,
    ValuesField,
)
from workspace.errors import Refused
from workspace.notes import checked_title
from workspace.text import name_key

Settings = dict[str, Any]
_SKIP = "Leave it empty to do without."


def _output(label: str, initial: str = "", *, required: bool = False, help_text: str = "") -> ColumnsField:
    return ColumnsField(
        label=f"Column for {label}", initial=initial, written=True, required=required, help_text=help_text
    )


def _most(label: str, initial: int, most: int, help_text: str = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, initial=initial, min_value=1, max_value=most, help_text=help_text)


class SettingsForm(forms.Form):
    about: ClassVar[str]

    def clean(self) -> None:
        written: set[str] = set()
        for name, field in self.fields.items():
            if isinstance(field, ColumnsField) and field.written:
                for column in field.columns(self.cleaned_data.get(name, "")):
                    if name_key(column) in written:
                        raise forms.ValidationError({name: f"Two settings write to the column {column}."})
                    written.add(name_key(column))


class GatherForm(SettingsForm):
    about = "Gather: add what is new in feeds and lists of links to a table"

    sources = NoteField(
        label="Note with the sources", initial="Sources", help_text="A feed, a site or a list on each line."
    )
    table = TableField(label="Table to add to")
    title_column = _output("the title", "title", required=True)
    url_column = _output("the address", "url", required=True)
    source_column = _output("the source", "source", help_text=_SKIP)
    published_column = _output("the date", "published")
    text_column = _output("the excerpt", help_text="The start of the item's text, where a feed gives one.")
    set = ValuesField(label="Also set", required=False, help_text="On each new row, like status: new.")
    containing = forms.CharField(
        label="Only items containing",
        required=False,
        max_length=500,
        help_text="Words between commas, such as /jobs/ or python. One must be in the title or the address.",
    )
    find_feeds = forms.BooleanField(
        label="Read a site's feed in place of its page",
        initial=True,
        required=False,
        help_text="Turn it off if a page of listings leads to the site's blog.",
    )
    per_source = _most("Most from one source in a run", 10, 500, "A new source's older items are left out.")
    per_run = _most("Most in a run", 100, 5_000, "The rest wait for the next run.")
    hand_to = TeammateField(label="Hand new rows to", required=False)


class WatchForm(SettingsForm):
    about = "Watch: check each row's page for its price, or for changes"

    table = TableField(label="Table to watch")
    query = QueryField(label="Only rows matching", help_text="Such as status!=bought. Empty means all.")
    look_for = forms.ChoiceField(
        choices=[("price", "The price and the stock"), ("changes", "Any change to the page")], initial="price"
    )
    url_column = ColumnsField(label="Column with the address", initial="url")
    name_column = _output("the name", "product", help_text="An empty name is taken from the page.")
    checked_column = _output("the time of the last check", "checked")
    price_column = _output("the price", "price")
    currency_column = _output("the currency", "currency")
    stock_column = _output("the stock", "stock")
    target_column = ColumnsField(
        label="Column with the target",
        initial="target",
        required=False,
        help_text="You get a task when the price is at or below it.",
    )
    change_column = _output("the latest difference", "change")

    def clean(self) -> None:
        data = self.cleaned_data
        prices = data.get("look_for") == "price"
        for name in ["change"] if prices else ["price", "currency", "stock", "target"]:
            data[f"{name}_column"] = ""
        if prices and not data.get("price_column"):
            raise forms.ValidationError({"price_column": "Prices need a column."})
        super().clean()
        kept = {name_key(data.get(name, "")) for name in ("url_column", "target_column")} - {""}
        for name, field in self.fields.items():
            if isinstance(field, ColumnsField) and field.written and name_key(data.get(name, "")) in kept:
                raise forms.ValidationError({name: "That would overwrite the address or the target."})


class FillForm(SettingsForm):
    about = "Fill: have the model fill in columns, row by row"

    table = TableField(label="Table to fill")
    query = QueryField(label="Rows matching", help_text="Such as status=new, or score= for an empty score.")
    columns = BlanksField(
        label="Columns to fill",
        help_text="One a line, with its type: summary: text, rent: number, score: 1-5, remote: yes/no.",
    )
    set = ValuesField(label="Then set", required=False, help_text="Like status: scored.")
    show = ListField(
        label="Columns to show the model",
        required=False,
        help_text="Between commas. Fewer is faster. Empty means all.",
    )
    note = NoteField(
        label="Note to judge by", required=False, help_text="The model reads it, and the role, for each row."
    )
    url_column = ColumnsField(
        label="Column with a page to read", required=False, help_text="Empty means that the row is enough."
    )
    read_pages = forms.ChoiceField(
        label="Read that page",
        choices=[
            ("always", "Always, asking me about new sites"),
            ("if_needed", "Only if the row says little and a rule allows the site"),
        ],
        initial="always",
    )
    per_run = _most("Most rows in a run", 200, 500)


class DigestForm(SettingsForm):
    about = "Digest: write up the rows since the last digest in a note"

    table = TableField(label="Table to write up")
    query = QueryField(label="Rows matching", help_text="Such as score>=3. Empty means all.")
    title = NameField(
        label="Title of the notes", initial="Digest", help_text="Each is a new note, with the date added."
    )
    title_column = ColumnsField(label="Column with the title", initial="title")
    url_column = ColumnsField(label="Column with the address", initial="url", required=False, help_text=_SKIP)
    text_column = ColumnsField(label="Column with a summary", required=False)
    rank_column = ColumnsField(
        label="Column to rank by", required=False, help_text="The highest number first. Empty means newest."
    )
    most = _most("Most rows listed", 25, 200, "The rest are only counted.")
    tell_owner = forms.BooleanField(label="Give me a task when it is ready", initial=True, required=False)

    def clean_title(self) -> str:
        try:
            return checked_title(f"{self.cleaned_data['title']} 0000-00-00 (100)").rsplit(" ", 2)[0]
        except Refused:
            raise forms.ValidationError("That leaves no room for the date.") from None


FORMS: dict[str, type[SettingsForm]] = {
    "gather": GatherForm,
    "watch": WatchForm,
    "fill": FillForm,
    "digest": DigestForm,
}


def checked_settings(kind: str, settings: Settings) -> Settings:
    """In full, with the default for each one that is left out."""
    if kind not in FORMS:
        raise Refused(f"There is no routine called {kind}. The routines are {', '.join(FORMS)}.")
    fields = FORMS[kind].base_fields
    for name, value in settings.items():
        if name not in fields:
            raise Refused(f"{kind} has no setting {name}. It has {', '.join(fields)}.")
        if isinstance(value, list | dict):
            raise Refused(f"{name}: Give text, a number, true or false.")
    form = FORMS[kind]({name: field.initial for name, field in fields.items()} | settings)
    for name, errors in form.errors.items():
        raise Refused(f"{name}: {errors[0]}")
    return form.cleaned_data
