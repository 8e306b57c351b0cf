"""Teams, agents and schedules."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from agents.actions import members
from agents.admin import routine_form
from agents.admin.forms import AccessForm, ClientForm, ScheduleForm, ScopeFormSet
from agents.models import Agent, Schedule, Team
from agents.runs import schedules
from policies.models import Access
from workspace.models import Member


@admin.register(Team)
class TeamAdmin(admin.ModelAdmin[Team]):
    list_display = ["name", "description"]


class ScheduleInline(admin.StackedInline[Schedule, Agent]):
    model = Schedule
    form = ScheduleForm
    extra = 0


class ScopeInline(admin.TabularInline[Access, Any]):
    model = Access
    form = AccessForm
    formset = ScopeFormSet
    extra = 0
    verbose_name_plural = "Scope: with no line here, it may read and write every table and note"

    def __init__(self, parent_model: type[Agent], admin_site: admin.AdminSite) -> None:
        super().__init__(Member, admin_site)


@admin.register(Agent)
class AgentAdmin(admin.ModelAdmin[Agent]):
    inlines = [ScheduleInline, ScopeInline]
    list_display = ["name", "team", "server", "routine", "paused"]

    def get_fieldsets(self, request: HttpRequest, obj: Agent | None = None) -> Any:
        if obj and obj.member.is_client:
            return [(None, {"fields": ["name", "role", "paused", "tools"]})]
        return [
            (None, {"fields": ["name", "team", "role", "paused"]}),
            ("What it can do", {"fields": ["tools", "server", "max_steps"]}),
            *routine_form.fieldsets(),
        ]

    def get_form(
        self, request: HttpRequest, obj: Agent | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = ClientForm if obj and obj.member.is_client else routine_form.form_for(obj)
        return super().get_form(request, obj, change, form=form, **kwargs)

    def get_inlines(self, request: HttpRequest, obj: Agent | None) -> Any:
        return [ScopeInline] if obj and obj.member.is_client else self.inlines

    def get_queryset(self, request: HttpRequest) -> QuerySet[Agent]:
        return Agent.live.select_related("team", "server")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        empty = {"team": "No team", "server": "The default model"}[db_field.name]
        return super().formfield_for_foreignkey(db_field, request, empty_label=empty, **kwargs)

    def view_on_site(self, agent: Agent) -> str:
        return reverse("agent", args=[agent.pk])

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        members.save_agent(agent=obj, name=form.cleaned_data["name"])

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        routine_form.prepare_routine(request, form.instance)

    def response_post_save_add(self, request: HttpRequest, obj: Agent) -> Any:
        return redirect("agent", obj.pk)

    def response_post_save_change(self, request: HttpRequest, obj: Agent) -> Any:
        return redirect("agent", obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        doomed: list[object] = []
        for agent in objs:
            doomed += [
                f"{agent}, with its schedules and rules. Its runs and what it wrote stay.",
                [
                    *(f"{other} will no longer hand work to it." for other, _ in members.handing_to(agent)),
                    *(f"Its task “{task}” will be cancelled." for task in members.open_tasks(agent)[:20]),
                ],
            ]
        return list(filter(None, doomed)), {"agents": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Agent) -> None:
        members.delete_agent(agent=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Agent]) -> None:
        for agent in queryset:
            members.delete_agent(agent=agent)


@admin.register(Schedule)
class ScheduleAdmin(admin.ModelAdmin[Schedule]):
    form = ScheduleForm
    fields = ["agent", "when", "prompt", "enabled"]
    list_display = ["agent", "when", "prompt", "enabled", "next_time"]
    list_select_related = ["agent__member"]

    def next_time(self, schedule: Schedule) -> object:
        return schedule.next_at if schedule.enabled else None

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return forms.ModelChoiceField(Agent.working.all())

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        schedules.save_schedule(schedule=obj)
