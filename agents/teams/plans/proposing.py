"""The plan that a wish comes to, before the owner has changed anything."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agents.llm.errors import ModelError
from agents.models import ModelServer
from agents.teams.plans import columns, recipes
from agents.teams.plans.bounds import Bound
from agents.teams.plans.plan import Plan
from agents.teams.plans.recipes import RECIPES
from agents.teams.plans.sight import Sight
from agents.teams.plans.wish import Wish
from agents.teams.starters import starter_specs
from workspace.text import fold, one_line
from workspace.values.meaning import meaning
from workspace.values.reading import PLAIN, comparable

_EITHER_WAY = re.compile(
    r"chang|\bmove|fluctuat|differen|up (?:or|and) down|down or up|(?:rise|fall|drop)s? or (?:rise|fall|drop)"
)


def proposal(
    wish: Wish, sight: Sight, *, recipe: str = "", listed: int = 0, server: ModelServer | None = None
) -> Plan:
    """Returns the plan for a wish. The recipe is the named one, or the model's, or else the likeliest."""
    chosen, remarks = RECIPES.get(recipe) or recipes.likeliest(wish, sight), []
    if sight.problem:
        remarks.append(f"The page can't be read now, so this is a guess. {sight.problem}")
    if server and not recipe and not wish.is_only_addresses and len(recipes.plausible(wish, sight)) > 1:
        try:
            chosen = recipes.chosen_by_model(wish, sight, server)
        except ModelError as error:
            remarks.append(f"The model couldn't choose the kind of chore, so check it. {error}")
    starter = starter_specs()[chosen.starter]["agents"][-1 if chosen.name == "brief" else 0]
    plan = Plan(wish, sight, chosen, wish.when or starter["schedules"][0]["when"], listed=listed)
    if chosen.name == "price":
        target = next((one.text for one in wish.bounds if one.is_money and "<" in one.operator), "")
        plan = replace(plan, target=target, alert=" or ".join(_on_a_price(wish, has_target=bool(target))))
        if sight.kind and not sight.offer:
            remarks.append(
                "No single price is found on the page. After Start, point at it on the row's page."
            )
    elif chosen.name == "listing":
        fallback = {"title": "title", "url": "url", "price": "price", "text": "text"}
        plan = replace(
            plan, columns=columns.proposed(plan.listing, wish.subject) if sight.listings else fallback
        )
        conditions = [*_on_entries(plan, remarks), *_on_words(wish.quoted)]
        plan = replace(plan, alert=" and ".join([*conditions, "status!=gone"]) if conditions else "new row")
    elif chosen.name == "feed":
        words = _on_words(wish.quoted or re.split(r",? (?:or|and) |, ", wish.topic))
        plan = replace(plan, alert=" and ".join(["new row", *words]))
    elif chosen.name == "brief":
        plan = replace(
            plan, interests="\n".join(f"- {one}" for one in re.split(r",? (?:or|and) |, ", wish.topic) if one)
        )
    if (unused := [one.text for one in wish.bounds]) and chosen.name not in ("price", "listing"):
        remarks.append(f"This kind of chore makes no use of {' or '.join(unused)}.")
    return replace(plan, remarks=tuple(remarks))


def _on_a_price(wish: Wish, *, has_target: bool) -> Iterator[str]:
    if wish.cheapest and len(wish.addresses) > 1 and not (wish.bounds or wish.drop):
        yield "price is lowest per product and stock!=out"
        return
    if wish.drop:
        yield f"price fell {wish.drop}"
    if wish.restock:
        yield "stock became in"
    yield from (
        f"price{one.operator}{one.text}" for one in wish.bounds if one.is_money and ">" in one.operator
    )
    if not (wish.drop or wish.restock or wish.bounds or has_target):
        words = wish.words.lower()
        yield (
            "price changed"
            if _EITHER_WAY.search(words)
            else "price is lowest yet"
            if "lowest" in words
            else "price fell"
        )


def _on_entries(plan: Plan, remarks: list[str]) -> Iterator[str]:
    for bound in plan.wish.bounds:
        if found := next(_comparisons(plan, bound), None):
            yield found
            units = (
                {one.currency for one in plan.listing.entries if one.currency} if bound.is_money else set()
            )
            if units and not any(comparable(unit, bound.unit) for unit in units):
                remarks.append(
                    f"The page's prices are in {' and '.join(sorted(units))}, and {bound.text} is not."
                )
        else:
            remarks.append(f"No column is found to compare with {bound.text}, so the alert leaves that out.")
    if not plan.wish.quoted:
        yield from _on_kinds(plan, remarks)


def _comparisons(plan: Plan, bound: Bound) -> Iterator[str]:
    """Yields the bound as a condition on each column that has its unit, in its cells or as its name."""
    for name, key in plan.columns.items():
        units = {meaning(one.get(key)).unit for one in plan.listing.entries}
        if key == "price" if bound.is_money else bound.unit in units:
            yield f"{name}{bound.operator}{bound.text}"
        elif (
            PLAIN in units and not bound.is_money and re.search(rf"\b{re.escape(bound.unit)}s?\b", fold(key))
        ):
            yield f"{name}{bound.operator}{meaning(bound.text).number:g}"


def _on_kinds(plan: Plan, remarks: list[str]) -> Iterator[str]:
    """Yields the words that narrow the subject. But for a job's, they count if they tell entries apart."""
    wish = plan.wish
    rows = [fold(" ".join(map(one.get, plan.columns.values()))) for one in plan.listing.entries]
    for word in (*wish.kinds, *wish.places):
        having = sum(fold(word) in row for row in rows)
        if 0 < having < len(rows) or (wish.subject == "jobs" and [word] == wish.kinds[-1:]):
            yield from _on_words([word])
        elif not having and fold(word) not in fold(plan.sight.title):
            remarks.append(
                f'No entry shows “{word}” now, so the alert leaves that out. Add "{word}" to ask for it.'
            )


def _on_words(words: list[str]) -> list[str]:
    """Returns the condition that a row holds one of these, if there are any."""
    quoted = [f'"{word}"' for one in words if (word := one_line(one.replace('"', " ")))]
    return [f"({' or '.join(quoted)})"] if len(quoted) > 1 else quoted
