from typing import Any

from django import forms

from agents.models import Agent, Run
from agents.step_format.parsing import Args, InvalidStep, load
from agents.tools.tool import tool_choices
from agents.tools.web import WEB_FETCH
from agents.web.address import MAX_LENGTH
from policies.models import Approval
from workspace.board import MAX_DETAILS, MAX_TITLE
from workspace.members import assignees, owner
from workspace.models import Member, Task

LARGEST_ID = 2**63 - 1


class LinesField(forms.CharField):
    """Browsers send each line break as two characters."""

    widget = forms.Textarea(attrs={"rows": 3})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class AssigneeField(forms.ModelChoiceField[Member]):
    def __init__(self, **options: Any) -> None:
        super().__init__(assignees().order_by("is_owner", "key"), empty_label=None, **options)

    def label_from_instance(self, obj: Member) -> str:
        return "You" if obj.is_owner else obj.name


class ArgumentsForm(forms.Form):
    args = LinesField(
        label="Arguments", widget=forms.Textarea(attrs={"rows": 14, "class": "mono", "spellcheck": "false"})
    )

    def clean_args(self) -> Args:
        try:
            args = load(self.cleaned_data["args"])
        except InvalidStep as error:
            raise forms.ValidationError(f"These can't be read: {error}.") from None
        if not isinstance(args, dict):
            raise forms.ValidationError("The arguments are one JSON object, between { and }.")
        return args


class SeveralForm(forms.Form):
    approval = forms.ModelMultipleChoiceField(Approval.objects.all(), required=False)
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])


class TaskForm(forms.Form):
    title = forms.CharField(label="Task", max_length=MAX_TITLE, widget=forms.TextInput({"autofocus": True}))
    details = LinesField(
        required=False,
        max_length=MAX_DETAILS,
        help_text="Name the tables, notes and addresses that it should use.",
        widget=forms.Textarea(attrs={"rows": 6}),
    )
    assignee = AssigneeField(label="For")

    def __init__(self, *args: Any, **options: Any) -> None:
        owner()
        super().__init__(*args, **options)


class VersionForm(forms.Form):
    version = forms.IntegerField(min_value=1, max_value=2**31 - 1)


class MemoryForm(VersionForm):
    action = forms.CharField()
    text = forms.CharField(required=False)


class DryRunForm(forms.Form):
    message = LinesField(required=False, max_length=MAX_DETAILS)


class TaskChangeForm(VersionForm):
    status = forms.TypedChoiceField(choices=Task.Status, coerce=Task.Status, required=False, empty_value=None)
    assignee = AssigneeField(label="Give it to", required=False)
    result = LinesField(required=False, max_length=MAX_DETAILS)


class TimelineForm(forms.Form):
    q = forms.CharField(
        required=False,
        max_length=500,
        widget=forms.SearchInput(
            {"class": "grow", "placeholder": "Words, a run's number or a date", "aria-label": "Search runs"}
        ),
    )
    agent = forms.ModelChoiceField(
        Agent.objects.select_related("member"),
        required=False,
        empty_label="Any agent",
        widget=forms.Select({"aria-label": "Agent", "data-autosubmit": True}),
    )
    status = forms.ChoiceField(
        choices=[("", "Any status"), *Run.Status.choices],
        required=False,
        widget=forms.Select({"aria-label": "Status", "data-autosubmit": True}),
    )
    tool = forms.ChoiceField(
        choices=lambda: [("", "Any tool"), *tool_choices()],
        required=False,
        widget=forms.Select({"aria-label": "Tool", "data-autosubmit": True}),
    )
    before = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)


class WhatIfForm(forms.Form):
    agent = forms.ModelChoiceField(Agent.live.all(), empty_label=None)
    tool = forms.ChoiceField(label="Wants to", choices=tool_choices, initial=WEB_FETCH.name)
    target = forms.CharField(
        label="Address, table, note or teammate",
        required=False,
        max_length=MAX_LENGTH,
        widget=forms.TextInput({"placeholder": "https://example.com/page"}),
    )
