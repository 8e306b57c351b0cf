from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect

from agents.admin.forms import RuleForm
from agents.queries.wording import rule_words
from policies.models import Rule


@admin.register(Rule)
class RuleAdmin(admin.ModelAdmin[Rule]):
    form = RuleForm
    fields = ["member", "decision", "tool", "match", "any_address", "expires_at"]
    list_display = ["in_words", "decision", "tool", "match", "expires_at"]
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
