"""The admin's forms. They refuse what the services would refuse, beside the field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from agents.actions.members import CLIENT_TOOLS
from agents.llm.addresses import host_and_port
from agents.models import Agent, Schedule
from agents.queries.wording import visible
from agents.runs import schedule_syntax, schedules
from agents.tools.tool import added_tools, tool_choices
from policies.models import Access
from workspace.errors import Refused
from workspace.members import MAX_MEMBER_NAME, free_member_name
from workspace.models import Member
from workspace.text import checked_name

FIRST_TOOLS = ["table_read", "table_add", "table_update", "note_read", "note_write", "search", "ask"]


@contextmanager
def refusals(field: str | None = None) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise forms.ValidationError({field: str(error)} if field else str(error)) from None


def confirm_key(form: forms.ModelForm[Any], old_url: str, new_url: str) -> None:
    """Has the owner save twice before a kept key is sent to another server."""
    old, new, key = host_and_port(old_url), host_and_port(new_url), form.cleaned_data.get("api_key")
    moves = new_url and new not in (old, form.cleaned_data.get("key_goes_to"))
    if moves and key and form.instance.api_key == key:
        form.data = {**dict(form.data.items()), "key_goes_to": new}
        form.add_error("api_key", f"{key} would now be sent to {new}. If that is right, save again.")


def _described_tools() -> list[tuple[str, str]]:
    """Returns the choices, with a server's tool in the very words that the model would be shown."""
    added = {tool.name: f"{tool.name} (off)" if tool.off else visible(tool.line) for tool in added_tools()}
    return [(name, added.get(name, words)) for name, words in tool_choices()]


class AgentForm(forms.ModelForm[Agent]):
    name = forms.CharField(max_length=MAX_MEMBER_NAME, widget=forms.TextInput({"class": "vTextField"}))
    tools = forms.MultipleChoiceField(
        choices=_described_tools,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        initial=FIRST_TOOLS,
        help_text="A small model does better with only the tools that its role needs.",
    )

    class Meta:
        widgets = {"role": forms.Textarea({"rows": 6, "class": "vLargeTextField"})}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk:
            self.initial["name"] = self.instance.name
        else:
            self.initial.pop("tools", None)

    def clean_name(self) -> str:
        with refusals():
            renaming = self.instance.member if self.instance.pk else None
            return free_member_name(self.cleaned_data["name"], renaming=renaming)

    def clean_tools(self) -> list[str]:
        return [*self.cleaned_data["tools"], "finish"]

    def clean_role(self) -> str:
        role: str = self.cleaned_data["role"]
        return role.replace("\r\n", "\n")


class ClientForm(AgentForm):
    tools = forms.MultipleChoiceField(
        choices=lambda: [choice for choice in tool_choices() if choice[0] in CLIENT_TOOLS],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


class ScheduleForm(forms.ModelForm[Schedule]):
    class Meta:
        widgets = {"prompt": forms.Textarea({"rows": 2, "class": "vLargeTextField"})}

    def clean_when(self) -> str:
        when: str = self.cleaned_data["when"]
        with refusals():
            schedule_syntax.parse(when)
        return when

    def save(self, commit: bool = True) -> Schedule:
        schedule = super().save(commit=False)
        return schedules.save_schedule(schedule=schedule) if commit else schedule


class ColumnsField(forms.CharField):
    """Names, one to a line or between commas."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        # A name that holds a comma survives only on a line of its own.
        return "\n".join(value) + "\n" if any("," in name for name in value) else ", ".join(value)

    def to_python(self, value: Any) -> Any:
        text = value or ""
        names = text.splitlines() if "\n" in text else text.replace(";", ",").split(",")
        return [name.strip() for name in names if name.strip()]


class AccessForm(forms.ModelForm[Access]):
    columns = ColumnsField(
        required=False,
        widget=forms.Textarea({"rows": 1, "placeholder": "Every column"}),
        help_text="Names between commas, or one to a line. Empty means every column.",
    )

    def clean_name(self) -> str:
        with refusals():
            return checked_name(self.cleaned_data["name"], "A name")

    def clean(self) -> None:
        if self.cleaned_data.get("kind") == Access.Kind.NOTE and self.cleaned_data.get("columns"):
            raise forms.ValidationError({"columns": "A note has no columns."})


class ScopeFormSet(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    """A scope belongs to the agent's member, which a new agent has only once it is saved."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.agent: Agent = options["instance"]
        options["instance"] = self.agent.member if self.agent.pk else Member()
        super().__init__(*args, **options)

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        # The admin's table has headings, but no labels.
        for name, field in form.fields.items():
            field.widget.attrs["aria-label"] = field.label or name

    def save(self, commit: bool = True) -> list[Access]:
        self.instance = self.agent.member
        return super().save(commit)
