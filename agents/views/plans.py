"""The box on Home: a sentence or an address, its preview, and Start."""

from dataclasses import replace

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from agents.actions import sources
from agents.actions.members import find_agent
from agents.llm.servers import default_server
from agents.routines.fields import respelt_query
from agents.runs import lifecycle
from agents.teams.plans import recipes
from agents.teams.plans.plan import Plan, start
from agents.teams.plans.proposing import proposal
from agents.teams.plans.sight import look
from agents.teams.plans.wish import wish_in
from agents.teams.plans.wording import first_rows, in_words
from agents.web.listings.entry import BUILT_IN
from workspace.errors import Refused
from workspace.text import name_key, one_line, shorten
from workspace.views.common import go, typed

SPARE_COLUMNS = 2
_ROUTINES = {"price": "watch", "changes": "watch", "feed": "gather", "brief": "gather"}


@require_http_methods(["GET", "HEAD", "POST"])
def plan_page(request: HttpRequest) -> HttpResponse:
    """Only a POST looks at the address, so that no other site can make this computer fetch one."""
    context: dict[str, object] = {"text": typed(request, "text")}
    if request.method == "POST":
        try:
            plan = _plan(request)
            # Fields that are being edited stay as they are.
            context |= _choices(plan) | {"is_edit": _is_edit(request, plan)}
            spec = plan.checked()
            if "start" in request.POST:
                if plan.recipe.name == "brief" and not plan.interests:
                    raise Refused("Say what interests you, so that the brief can choose.")
                with transaction.atomic():
                    start(spec=spec)
                    run = lifecycle.run_now(agent=find_agent(spec["agents"][0]["name"]))
                return go(
                    request, reverse("run", args=[run.pk]), f"Started {spec['name']}. This is its first run."
                )
            context["sentences"] = list(in_words(plan, spec))
        except Refused as error:
            context["problem"] = str(error)
    return render(request, "agents/plan.html", context)


def _plan(request: HttpRequest) -> Plan:
    given, wish = request.POST, wish_in(typed(request, "text"))
    listed = given.get("listed", "")[:1]
    plan = proposal(
        wish,
        look(wish.addresses[0]),
        recipe=given.get("recipe", ""),
        listed=int(listed) if listed.isdecimal() else 0,
        server=default_server(),
    )
    if not _is_edit(request, plan):
        return plan
    pairs = [
        (one_line(name), key)
        for name, key in zip(given.getlist("name"), given.getlist("field"), strict=False)
    ]
    columns = {name: key for name, key in pairs if name and key}
    if len(columns) < sum(bool(name and key) for name, key in pairs):
        raise Refused("Two columns have one name. Rename one.")
    alert = given.get("alert", "")
    for old, new in zip(given.getlist("was"), (name for name, _ in pairs), strict=False):
        alert = respelt_query(alert, {name_key(old): new} if old and new and old != new else {})
    fields = {name: typed(request, name).strip() for name in ("when", "target", "interests")}
    return replace(
        plan,
        columns=columns,
        alert=alert.strip(),
        when=fields["when"],
        target=fields["target"],
        interests=fields["interests"],
    )


def _is_edit(request: HttpRequest, plan: Plan) -> bool:
    """Says whether the form's fields were for this recipe and list."""
    return request.POST.get("shown") == f"{plan.recipe.name} {plan.listed}"


def _choices(plan: Plan) -> dict[str, object]:
    entries, name = plan.listing.entries, plan.recipe.name
    keys = dict.fromkeys(
        [*BUILT_IN, *plan.columns.values(), *(key for one in entries[:5] for key in one.others)]
    )
    samples = {key: next(filter(None, (one.get(key) for one in entries)), "") for key in keys}
    same_kind = [
        agent
        for agent, kept in sources.lists_by_agent().items()
        if kept.owners
        and agent.routine == _ROUTINES.get(name)
        and bool(kept.target_column) == (name == "price")
    ]
    return {
        "plan": plan,
        "recipes": dict.fromkeys([*recipes.possible(plan.sight), plan.recipe]),
        "lists": [
            f"{len(one.entries)} entries, such as {shorten(one.entries[0].title, 50)}"
            for one in plan.sight.listings
        ],
        "columns": [*plan.columns.items(), *[("", "")] * SPARE_COLUMNS],
        "samples": {
            key: shorten(text or key, 50)
            for key, text in samples.items()
            if text or key in plan.columns.values()
        },
        "rows": first_rows(plan),
        "existing": same_kind[:3],
    }
