"""The routine's part of an agent's form: every routine's fields, of which the chosen one's are used."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from agents.admin.forms import AgentForm
from agents.models import Agent
from agents.routines.fields import ColumnsField, TeammateField
from agents.routines.routine import ROUTINES
from agents.routines.setup import create_missing, problems, settings_of
from workspace.members import OWNER_NAME

_HINT = "A table, column or note that doesn't exist yet is made when you save."


class RoutineAgentForm(AgentForm):
    routine = forms.ChoiceField(
        choices=lambda: [
            ("", "None: the model picks every step"),
            *((r.name, r.about) for r in ROUTINES.values()),
        ],
        required=False,
        help_text="Schedules and teammates' tasks run it. Your own tasks and messages go to the model.",
    )

    class Media:
        css = {"all": ["agents/routines.css"]}
        js = ["agents/routines.js"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if kind := self.instance.routine:
            self.initial.update(
                (f"{kind}-{name}", value) for name, value in vars(settings_of(self.instance)).items()
            )

    def clean(self) -> None:
        super().clean()
        self.instance.routine_settings = {}
        if kind := self.cleaned_data.get("routine"):
            form = ROUTINES[kind].form(self.data, prefix=kind)
            for name, errors in form.errors.as_data().items():
                self.add_error(f"{kind}-{name}", errors)
            self.instance.routine_settings = form.cleaned_data


def form_for(agent: Agent | None) -> type[RoutineAgentForm]:
    """Returns the form with a field for each setting, which only shows its value and its errors."""
    mates = [(mate.name, mate.name) for mate in Agent.working.all() if mate != agent]
    shown = {}
    for kind, routine in ROUTINES.items():
        for name, field in routine.form().fields.items():
            if isinstance(field, TeammateField):
                field.widget = forms.Select(choices=[("", "Nobody"), (OWNER_NAME, "Me"), *mates])
            elif isinstance(field, ColumnsField) and field.only_if:
                field.widget.attrs["data-only-if"] = f"{kind}-{'='.join(field.only_if)}"
            shown[f"{kind}-{name}"] = forms.Field(
                required=False,
                label=field.label,
                help_text=field.help_text,
                initial=field.initial,
                widget=field.widget,
            )
    return type("AgentForm", (RoutineAgentForm,), shown)


def fieldsets() -> list[Any]:
    sets: list[Any] = [("Routine", {"fields": ["routine"]})]
    for kind, routine in ROUTINES.items():
        fields = [f"{kind}-{name}" for name in routine.form.base_fields]
        classes = ["routine", f"routine-{kind}"]
        sets.append(
            (f"{kind.capitalize()} settings", {"fields": fields, "classes": classes, "description": _HINT})
        )
    return sets


def prepare_routine(request: HttpRequest, agent: Agent) -> None:
    """Makes what its routine lacks, once the agent, its schedules and its scope are saved."""
    if not agent.routine:
        return
    if made := create_missing(agent=agent):
        messages.info(request, f"Made {', '.join(made)} for its routine.")
    if found := problems(agent):
        messages.warning(request, f"{agent} can't run its routine yet. {found}")
