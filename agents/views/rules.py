"""The rules in plain words, and trying them out."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from agents.queries.what_if import what_if
from agents.queries.wording import rule_targets, rule_words
from agents.tools.tool import TOOLS, action_named
from agents.views.common import back
from agents.views.forms import WhatIfForm
from policies.coverage import coverage
from policies.models import ANY, Rule
from policies.rules import checked_match, in_force
from workspace.errors import Refused


@require_safe
def rules_page(request: HttpRequest) -> HttpResponse:
    form = WhatIfForm(request.GET if "agent" in request.GET else None)
    outcome = None
    if form.is_valid():
        asked = form.cleaned_data
        try:
            outcome = what_if(agent=asked["agent"], tool=TOOLS[asked["tool"]], name=asked["target"])
        except Refused as error:
            form.add_error("target", str(error))
    rules = sorted(
        in_force(),
        key=lambda rule: (rule.member.key if rule.member else "", rule.tool, rule.match),
    )
    names = rule_targets()
    idle = {rule.pk for rule in rules if not coverage(rule, action_named(rule.tool), names)}
    context = {"form": form, "outcome": outcome, "rules": rules, "idle": idle}
    return render(request, "agents/rules.html", context)


@require_safe
def rule_coverage(request: HttpRequest) -> HttpResponse:
    """Says, as plain text, what the rule that is being typed would cover."""
    action = action_named(request.GET.get("tool", ANY))
    try:
        match = checked_match(action, request.GET.get("match", ""))
        rule = Rule(tool=action.name, match=match, decision=request.GET.get("decision", ""))
        text = f"It covers {coverage(rule, action, rule_targets()) or 'nothing that exists today'}."
    except Refused as error:
        text = str(error)
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    rule.delete()
    return back(request, f"Removed the rule: {rule_words(rule)}.", fallback="rules")
