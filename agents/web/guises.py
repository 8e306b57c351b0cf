"""Pages that stand where another was asked for: a home page, a sign-in page, a parked domain or a notice."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain, islice
from urllib.parse import urlsplit

from agents.web import markup
from agents.web.html_page import HtmlPage
from agents.web.markup import Element

# A page with more text than this is about walls or outages, not one itself.
SMALL = 2500
MANY_LINKS = 80  # They tell that sooner.


class Guise(StrEnum):
    """Its values are stored, and shown to the owner."""

    HOME = "the site's home page"
    SIGN_IN = "a sign-in page"
    PARKED = "a parked domain"
    NOTICE = "a notice in place of the page"
    GONE = "a notice that it is no longer available"


_TITLE_PARTS = re.compile(r" [|–—·•»:/-]+ |\s?[|｜]\s?")
_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?){0,2}(?:/(?:home|index|default)(?:\.\w{3,4})?)?/?", re.I
)
_SIGN_IN_PATH = re.compile(
    r"/(?:log[-_]?(?:in|on)|sign[-_]?in|sso|o?auth\w*|password|anmeld\w+)(?:[/.]|$)", re.I
)
_SIGN_IN = re.compile(
    r"(?:please |you (?:must|need to) |(?:customer|member|account|user)s?'? )?(?:sign|log)[ -]?(?:in|on)"
    r"(?: (?:to|or|and|required|first|page)\b.*)?|(?:for )?(?:members|subscribers) only"
    r"|subscribe to (?:continue|read).*"
    r"|(?:authentication|authori[sz]ation|password) required|(?:your )?session (?:has )?(?:expired|timed out)"
    r"|(?:bitte )?(?:anmelden|anmeldung|einloggen|melden sie sich an.*)|(?:se )?connect(?:er|ez-vous.*)"
    r"|connexion"
    r"|inici(?:ar|a|e) (?:sesión|sessão).*|accedi|inloggen|logga? inn?|zaloguj się|logowanie|вход|войти"
    r"|giriş yap|ログイン|登[录入錄]|로그인",
    re.I,
)
_ASKS_TO_SIGN_IN = re.compile(
    r"(?:sign|log)(?:ged|ed)?[ -]?in to (?:continue|see|view|read|access)|(?:members|subscribers) only"
    r"|password[ -]protected|enter (?:the|your|store using) password",
    re.I,
)
_PARKED = re.compile(
    r"\b(?:domain(?: name)?|\w\.[a-z]{2,24})\b.{0,40}\b(?:(?:is|may be) (?:for sale|parked"
    r"|available for purchase)"
    r"|has (?:expired|been (?:parked|registered))|steht zum verkauf|kaufen sie|est à vendre)"
    r"|\w\.[a-z]{2,24} (?:is|may be) for sale|(?:buy|get|purchase|bid on|offer on) this domain"
    r"|domain (?:parking|for sale)"
    r"|parked (?:domain|free)|diese domain (?:kaufen|ist|steht|kann)|domaine .{0,40}(?:à vendre|en vente)"
    r"|dom[ií]nio .{0,40}(?:venta|vendita|à venda)|domein\w* .{0,40}te koop|домен .{0,30}прода"
    r"|域名.{0,10}(?:出售|转让)"
    r"|ドメイン.{0,15}(?:販売|売り)",
    re.I,
)
_NOTICE = re.compile(
    r"(?:down|closed|offline|unavailable) for (?:\w+ )?maintenance"
    r"|under(?:going)? (?:\w+ )?(?:maintenance|construction)"
    r"|^(?:site |scheduled )?maintenance(?: mode)?$|(?:we'll|we will|will) be (?:right )?back"
    r"|^back (?:soon|shortly)"
    r"|(?:service|site|page) (?:is )?(?:temporarily |currently )?unavailable|^temporarily unavailable"
    r"|something went wrong|an (?:unexpected )?error (?:has )?occurred"
    r"|^(?:\d{3} )?(?:internal )?(?:server )?error$"
    r"|bad gateway|gateway time-?out|database (?:connection|error)|too many requests"
    r"|account (?:has been )?suspended"
    r"|welcome to nginx|default (?:web ?(?:site )?)?page|before you continue|are you (?:over )?(?:18|21)"
    r"|age verification|you are (?:now )?in (?:line|the queue)|not available in your (?:country|region)"
    r"|^wartung(?:sarbeiten|smodus)?$|ein fehler ist aufgetreten|en maintenance|en mantenimiento"
    r"|in manutenzione"
    r"|メンテナンス中|维护中",
    re.I,
)
_THING = r"(?:product|item|article|listing|offer|model|ad|deal)"
_GONE = re.compile(
    r"no longer (?:available|sold|stocked|exists|for sale|on sale|made|in our range)"
    r"|(?:no longer|don't|do not) (?:sell|stock|carry|offer) this|been (?:replaced|superseded) by"
    rf"|{_THING} (?:has |was |is |has been )(?:discontinued|removed|retired|withdrawn|ended|expired|deleted)"
    r"|^discontinued\W*$|nicht mehr (?:verfügbar|erhältlich|lieferbar|im sortiment)"
    r"|n'est plus (?:disponible|en vente|commercialisé)|ya no está disponible|descatalogado"
    r"|non (?:è )?più disponibile|não está mais disponível|niet meer (?:leverbaar|beschikbaar|verkrijgbaar)"
    r"|nie jest już dostępny|снят с продажи|販売(?:を)?終了|已下架|판매 ?종료",
    re.I,
)
_VARIANT = re.compile(r"\b(?:colou?r|size|variant|option|combination|farbe|größe|couleur|taille)", re.I)
_FRAME_TAGS = ("header", "nav", "footer", "aside", "dialog")


def title_parts(title: str) -> list[str]:
    return [part.strip() for part in _TITLE_PARTS.split(title) if part.strip()]


def guise_of(page: HtmlPage, heading: Element | None, asked: str, *, sells: bool) -> Guise | None:
    """Returns what the page is, if it is plainly not what `asked` is for.

    `heading` is its main one, and `sells` says that its markup offers the product of that name.
    """
    own = [] if heading is None else [markup.short_text(heading)]
    headlines = [text.replace("’", "'").rstrip(".!…") for text in (*title_parts(page.title), *own)]
    is_small = next(islice(page.root.iter("a"), MANY_LINKS, None), None) is None
    is_small = is_small and not markup.has_more_text(page.root, SMALL)
    text = page.visible_text.replace("’", "'") if is_small else ""
    if any(map(_PARKED.search, (*headlines, text))):
        return Guise.PARKED
    was_sent, wanted = (_SIGN_IN_PATH.search(urlsplit(url).path) for url in (page.url, asked))
    if (was_sent and not wanted) or (not sells and _is_wall(page, headlines, is_small=is_small)):
        return Guise.SIGN_IN
    if _is_home(page.url) and not _is_home(asked):
        return Guise.HOME
    # A bare error has no heading.
    bare = [text] if len(text) <= 200 and not own else []
    if any(_NOTICE.search(line) for line in (*headlines, *bare) if len(line) <= 200):
        return Guise.NOTICE if len(page.content_text) <= SMALL / 4 else None
    return Guise.GONE if any(map(_GONE.search, headlines)) else None


def is_withdrawn(heading: Element | None) -> bool:
    """Says whether the words beside the product's heading call it no longer available."""
    if heading is None:
        return False
    near = chain(islice(_beside(heading, before=True), 10), islice(_beside(heading, before=False), 40))
    texts = (text for box in near for text in (box.text, box.tail) if text and len(text) <= 300)
    return any(_GONE.search(text.strip().replace("’", "'")) for text in texts if not _VARIANT.search(text))


def _beside(heading: Element, *, before: bool) -> Iterator[Element]:
    for box in (heading, *islice(heading.iterancestors(), 3)):
        for sibling in box.itersiblings(preceding=before):
            yield from _shown(sibling)


def _shown(box: Element) -> Iterator[Element]:
    if not markup.is_hidden(box) and box.tag not in (*markup.UNSEEN_TAGS, *_FRAME_TAGS, "select", "label"):
        yield box
        for child in box:
            yield from _shown(child)


def _is_home(url: str) -> bool:
    parts = urlsplit(url)
    # `/index.php?id=7` is a page of its own, but `/?from=gone` is not.
    return bool(_HOME_PATH.fullmatch(parts.path)) and not re.search(r"=\d", parts.query)


def _is_wall(page: HtmlPage, headlines: list[str], *, is_small: bool) -> bool:
    fields = (field for field in page.root.iter("input") if field.get("type", "").lower() == "password")
    has_form = any(
        not any(box.tag in _FRAME_TAGS or markup.is_hidden(box) for box in field.iterancestors())
        for field in islice(fields, 10)
    )
    if any(len(line) <= 80 and _SIGN_IN.fullmatch(line) for line in headlines):
        return has_form or is_small
    if not has_form or len(page.content_text) > SMALL:
        return False
    return len(page.content_text) < 150 or bool(_ASKS_TO_SIGN_IN.search(page.content_text))
