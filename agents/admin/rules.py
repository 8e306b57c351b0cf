from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from agents.admin.forms import refusals
from agents.queries.wording import rule_targets, rule_words
from agents.tools.tool import action_named, tool_choices
from agents.tools.web import WEB_FETCH
from policies.coverage import coverage
from policies.models import ANY, Decision, Rule
from policies.patterns import host_pattern
from policies.rules import checked_match
from workspace import clock
from workspace.models import Member


class RuleForm(forms.ModelForm[Rule]):
    member = forms.ModelChoiceField(
        Member.live.filter(is_owner=False), label="Agent", required=False, empty_label="Every agent"
    )
    tool = forms.ChoiceField(choices=lambda: [(ANY, "Any tool"), *tool_choices()], initial=WEB_FETCH.name)
    for_later = forms.BooleanField(label="Save it for a name that doesn't exist yet", required=False)

    class Media:
        js = ["agents/rule_form.js"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["match"].widget.attrs["data-coverage"] = reverse("rule_coverage")
        # The admin splits it into two boxes, and labels neither.
        for box, part in zip(self.fields["expires_at"].widget.widgets, ("date", "time"), strict=True):
            box.attrs["aria-label"] = f"Ends, {part}"

    def clean(self) -> None:
        data = self.cleaned_data
        if not {"tool", "decision"} <= data.keys():
            return
        action = action_named(data["tool"])
        with refusals("match"):
            data["match"] = checked_match(action, data.get("match", ""))
        changed = not self.instance.pk or {"tool", "match", "decision"}.intersection(self.changed_data)
        rule = Rule(tool=action.name, match=data["match"], decision=data["decision"])
        if changed and not data["for_later"] and not coverage(rule, action, rule_targets()):
            advice = "Check the spelling, or tick the box below."
            raise forms.ValidationError({"match": f"“{rule.match}” covers nothing that exists. {advice}"})
        one_site = (action.targets == "site" or action.name == ANY) and host_pattern(data["match"]).exact
        if data["any_address"] and not (one_site and data["decision"] == Decision.ALLOW):
            raise forms.ValidationError({"any_address": "This is only for a rule that allows one site."})

    def clean_expires_at(self) -> object:
        ends = self.cleaned_data["expires_at"]
        if ends and "expires_at" in self.changed_data and ends <= clock.now():
            raise forms.ValidationError("That time has passed.")
        return ends


@admin.register(Rule)
class RuleAdmin(admin.ModelAdmin[Rule]):
    form = RuleForm
    fields = ["member", "decision", "tool", "match", "for_later", "any_address", "expires_at"]
    list_display = ["in_words", "decision", "match", "expires_at"]
    list_select_related = ["member"]

    @admin.display(description="rule")
    def in_words(self, rule: Rule) -> str:
        return rule_words(rule)

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        # Winning ties is for the very rule that ended a question, not for what it is edited into.
        obj.granted &= not {"member", "decision", "tool", "match"}.intersection(form.changed_data)
        obj.save()

    def response_post_save_add(self, request: HttpRequest, obj: Rule) -> Any:
        return redirect("rules")

    def response_post_save_change(self, request: HttpRequest, obj: Rule) -> Any:
        return redirect("rules")
