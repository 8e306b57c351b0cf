"""The kinds of chore that a plan can be, and choosing one."""

import json
import re
from dataclasses import dataclass

from agents.llm.client import complete
from agents.llm.errors import ModelError
from agents.models import ModelServer
from agents.step_format.schema import closed
from agents.teams.plans.sight import FEED, LISTING, PAGE, PRODUCT, Sight
from agents.teams.plans.wish import Wish


@dataclass(frozen=True)
class Recipe:
    name: str
    starter: str  # The team that it is made from.
    label: str
    about: str  # For the model.
    cues: str
    pages: tuple[str, ...]  # The kinds that it can work on, the one that it suits first.


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "price",
            "price-watch",
            "Watch its price and stock",
            "watch one product's price or stock: a target price, a drop, a sale, back in stock, the "
            "cheapest shop",
            r"price|cheap|cost|stock|sale\b|discount|drops?\b|falls?\b|under|below",
            (PRODUCT, PAGE),
        ),
        Recipe(
            "listing",
            "listing",
            "Keep a row for each entry",
            "follow a list or search results (flats, jobs, cars, events, ads) and report new or "
            "matching entries",
            r"listings?|\bads?\b|entries|results|offers|listed|for sale|for rent",
            (LISTING, FEED),
        ),
        Recipe(
            "feed",
            "research-desk",
            "Tell me of each new post",
            "report each new post, article, episode, video or release as it comes out",
            r"posts?\b|articles?|publish|episodes?|videos?|releases?|news\b|headlines?",
            (FEED, LISTING),
        ),
        Recipe(
            "brief",
            "research-desk",
            "Write a brief of the best posts",
            "write one summary, digest, brief, round-up or newsletter of the best articles",
            r"brief|digest|summar|round-?up|newsletter|recap|overview|highlights|\bsum(?: \w+)? up|\bboil"
            r"|\bgist|rundown|condens|catch me up|the best (?:of|bits)",
            (FEED, LISTING),
        ),
        Recipe(
            "changes",
            "page-changes",
            "Tell me when the page changes",
            "report any edit to a page's text or wording, such as terms, a description, opening "
            "hours or a notice",
            r"chang|edit|updat|word(?:ing|ed)|modif|differen|\balter|revis|amend",
            (PAGE, PRODUCT, LISTING),
        ),
    )
}
_QUESTION = "Which kind of chore does the request ask for? Reply with JSON."
_DISCLAIMED = re.compile(
    r"(?:(?:\bnot|n['’]t) (?:care|bother|interest|mind|fuss)\w*|never mind|forget|ignore|, not) [^,.;]*"
)
_PAGES = {
    PRODUCT: "a product's page",
    FEED: "a news feed",
    LISTING: "a list of entries",
    PAGE: "an ordinary page",
}


def possible(sight: Sight) -> list[Recipe]:
    """Returns the recipes that can work on the page, the one that suits it first."""
    fitting = [one for one in RECIPES.values() if sight.kind in (*one.pages, "")]
    fitting = [one for one in fitting if one.name != "listing" or sight.listings or not sight.kind]
    return sorted(fitting, key=lambda one: one.pages[0] != (sight.kind or PAGE))


def _hinted(wish: Wish, sight: Sight) -> set[str]:
    words = _DISCLAIMED.sub("", wish.words.lower())
    hinted = {name for name, recipe in RECIPES.items() if re.search(recipe.cues, words)}
    hinted |= {"listing"} if wish.subject or (wish.bounds and sight.kind == LISTING) else set()
    return hinted | ({"price"} if wish.bounds or wish.drop or wish.restock else set())


def plausible(wish: Wish, sight: Sight) -> list[Recipe]:
    """Returns those that the model chooses among: the ones that the sentence's words point to, if any."""
    hinted = _hinted(wish, sight)
    if "brief" in hinted:
        hinted -= {"feed"}  # Posts are named in a wish for a brief too.
    elif "feed" in hinted:
        hinted |= {"brief"}
    named = [one for one in possible(sight) if one.name in hinted]
    # A page without a price is watched for one only on request.
    return named or [one for one in possible(sight) if one.name != "price" or sight.kind != PAGE]


def likeliest(wish: Wish, sight: Sight) -> Recipe:
    """Returns the recipe that the sentence's words point to or, failing that, the page."""
    hinted, offered = _hinted(wish, sight), {one.name: one for one in possible(sight)}
    order = ("brief", "listing", "price", "feed", "changes")
    return next(
        (offered[name] for name in order if name in hinted and name in offered), next(iter(offered.values()))
    )


def chosen_by_model(wish: Wish, sight: Sight, server: ModelServer) -> Recipe:
    """Asks the model, which sees the sentence and the page's kind but none of its text. Raises ModelError."""
    names = [recipe.name for recipe in plausible(wish, sight)]
    question = "\n".join([_QUESTION, *(f"- {name}: {RECIPES[name].about}" for name in names)])
    request = (
        f"ADDRESS is {_PAGES.get(sight.kind, 'a page')}.\nRequest: "
        f"{json.dumps(wish.words, ensure_ascii=False)}"
    )
    messages = [{"role": "system", "content": question}, {"role": "user", "content": request}]
    reply = complete(server, messages, closed({"chore": {"type": "string", "enum": names}}), temperature=0)
    if len(named := [name for name in names if re.search(rf'"{name}"', reply.text)]) != 1:
        raise ModelError(f"{server.name} chose none of the recipes.")
    return RECIPES[named[0]]
