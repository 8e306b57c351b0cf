"""A plan in plain words, and its first real rows."""

from collections.abc import Iterator

from agents.runs import schedule_syntax
from agents.teams.plans.plan import Plan
from agents.teams.plans.sight import SHOWN
from agents.teams.team_file import Spec
from workspace import clock, preferences
from workspace.text import shorten


def in_words(plan: Plan, spec: Spec) -> Iterator[str]:
    reader, table, name = spec["agents"][0], spec["tables"][0]["name"], plan.recipe.name
    zone = preferences.zone()
    upcoming = schedule_syntax.parse(plan.when).after(clock.now(), zone).astimezone(zone)
    when = f"({plan.when}; next on {upcoming:%A} at {upcoming:%H:%M})"
    what = {
        "price": "reads the price and the stock at {}",
        "listing": "reads the entries at {}"
        + (" and up to four further pages" if plan.sight.next_page else ""),
        "changes": "compares the text at {}",
    }.get(name, "reads the posts at {}").format(" and ".join(plan.wish.addresses))
    yield (
        f"{reader['name']} {what} {'every six hours' if name == 'brief' else when}. It keeps the "
        f"table {table}."
    )
    if name == "brief":
        yield f"{spec['agents'][-1]['name']} writes a brief of the best {when}."
    if plan.target:
        yield f"You get a task when the price is {plan.target} or less."
    if plan.alert:
        yield f"You get a task when a row comes to match “{plan.alert}”."
    if name == "changes":
        yield "You get a task with the lines that have changed."
    yield (
        f"It adds {'a rule' if len(plan.hosts) == 1 else 'rules'} that {reader['name']} may fetch pages "
        f"from {' and '.join(plan.hosts)}."
    )
    if plan.other_hosts:
        yield f"The page leads on to {' and '.join(plan.other_hosts)}. It will ask you before it goes there."


def first_rows(plan: Plan) -> list[list[str]]:
    """Returns the names of the columns and then the first rows, or nothing if there is no row to show."""
    sight, name = plan.sight, plan.recipe.name
    if name == "listing":
        head, rows = (
            list(plan.columns),
            [[one.get(key) for key in plan.columns.values()] for one in plan.listing.entries],
        )
    elif name == "price":
        offer = sight.offer.fields() if sight.offer else {}
        head, rows = (
            ["product", "price", "currency", "stock"],
            [[sight.title, *(offer.get(key) or "" for key in ("price", "currency", "stock"))]],
        )
    elif name == "changes":
        head, rows = ["page", "text"], [[sight.title, sight.text]]
    else:
        head, rows = (
            ["title", "url"],
            [[one.title, one.url or ""] for one in sight.items or plan.listing.entries],
        )
    return (
        [head, *([shorten(cell, 200) for cell in row] for row in rows[:SHOWN])] if rows and sight.kind else []
    )
