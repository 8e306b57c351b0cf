"""The routine's part of an agent's form: every routine's fields, of which the chosen one's are used."""

from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from agents.admin.forms import AgentForm
from agents.models import Agent
from agents.routines.fields import TeammateField
from agents.routines.forms import FORMS
from agents.routines.setup import create_missing, problems, settings_of
from workspace.members import OWNER_NAME

_HINT = "A table, column or note that doesn't exist yet is made when you save."
FIELDSETS: list[Any] = [
    ("Routine", {"fields": ["routine"]}),
    *(
        (
            f"{kind.capitalize()} settings",
            {
                "fields": [f"{kind}-{name}" for name in form.base_fields],
                "classes": ["routine", f"routine-{kind}"],
                "description": _HINT,
            },
        )
        for kind, form in FORMS.items()
    ),
]


def _shown(field: forms.Field) -> forms.Field:
    """It only shows the value and its errors. The routine's own form checks it."""
    return forms.Field(
        required=False,
        label=field.label,
        help_text=field.help_text,
        initial=field.initial,
        widget=deepcopy(field.widget),
    )


_EveryField: Any = type(
    "EveryField",
    (forms.Form,),
    {
        f"{kind}-{name}": _shown(field)
        for kind, form in FORMS.items()
        for name, field in form.base_fields.items()
    },
)


class RoutineAgentForm(AgentForm, _EveryField):  # type: ignore[misc]
    routine = forms.ChoiceField(
        choices=[
            ("", "None: the model picks every step"),
            *((kind, form.about) for kind, form in FORMS.items()),
        ],
        required=False,
        help_text="Schedules and teammates' tasks run it. Your own tasks and messages go to the model.",
    )

    class Media:
        css = {"all": ["agents/routines.css"]}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if kind := self.instance.routine:
            self.initial.update(
                (f"{kind}-{name}", value) for name, value in settings_of(self.instance).items()
            )
        mates = [(agent.name, agent.name) for agent in Agent.live.exclude(pk=self.instance.pk)]
        for kind, form in FORMS.items():
            for name, field in form.base_fields.items():
                if isinstance(field, TeammateField):
                    choices = [("", "Nobody"), (OWNER_NAME, "Me"), *mates]
                    self.fields[f"{kind}-{name}"].widget = forms.Select(choices=choices)

    def clean(self) -> None:
        super().clean()
        self.instance.routine_settings = {}
        if kind := self.cleaned_data.get("routine"):
            form = FORMS[kind](self.data, prefix=kind)
            for name, errors in form.errors.as_data().items():
                self.add_error(f"{kind}-{name}", errors)
            self.instance.routine_settings = form.cleaned_data


def prepare_routine(request: HttpRequest, agent: Agent) -> None:
    """Once the agent, its schedules and its scope are saved."""
    if not agent.routine:
        return
    if made := create_missing(agent=agent):
        messages.info(request, f"Made {', '.join(made)} for its routine.")
    if found := problems(agent):
        messages.warning(request, f"{agent} can't run its routine yet. {found}")
