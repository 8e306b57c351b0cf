"""Checks for pages that answer 200 but hold a wall, an empty shell or an apology instead of the content."""

import re
from itertools import islice

from agents.web import markup
from agents.web.errors import Failure, FetchError
from agents.web.html_page import HtmlPage

# A page with more content than this is about walls or errors, not one itself.
_LONGEST_OBSTACLE = 1200

_WALL_TITLE = re.compile(
    r"just a moment|attention required|access (?:to this page has been )?denied|robot check|security check"
    r"|are you (?:a )?(?:robot|human)|robot or human|pardon our interruption|request (?:rejected|blocked)"
    r"|(?:human|bot) verification|captcha|ddos-guard|you have been blocked|403 forbidden",
    re.I,
)
_WALL_WORDS = re.compile(
    r"(?:verify|verifying|confirm|prove) (?:that )?you(?: are|'re) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|checking (?:your browser|if the site connection is secure)|(?:make sure|that) you're not a robot"
    r"|unusual traffic|press (?:&|and) hold|(?:enter|type) the characters you see|you have been blocked"
    r"|enable javascript and cookies to continue|don't have permission to access|incapsula incident",
    re.I,
)
_CHALLENGE = re.compile(
    r"_cf_chl_opt|captcha-delivery\.com|px-captcha|validateCaptcha|_Incapsula_Resource\?\w*UDNSAI"
)
_MISSING = re.compile(
    r"(?:(?:oops|sorry|error|fehler|erreur|404)\W*)*"
    r"(?:404(?: error)?|(?:(?:the |this )?(?:page|product|item) )?(?:was |is )?not found"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página n(?:o|ão) encontrada"
    r"|pagina (?:non trovata|niet gevonden)|страница не найдена|ページが見つかりません|页面不存在)\W*",
    re.I,
)
_SHELL_LINE = re.compile(
    r"(?:enable|requires?|needs?|without|turn on|aktivier|activ).{0,30}javascript"
    r"|javascript.{0,30}(?:enabled|required|disabled|aktivier|activ)|^(?:loading|please wait)\b.{0,20}$",
    re.I,
)
_MOUNT_IDS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "svelte", "react-root"})


def obstacle(page: HtmlPage, source: str) -> FetchError | None:
    if _says_missing(page) and len(page.content_text) <= _LONGEST_OBSTACLE:
        return FetchError(Failure.NOT_FOUND, "the site says that there is no such page")
    is_short = not markup.has_more_text(page.root, _LONGEST_OBSTACLE)
    if is_short and _is_wall(page, source):
        error = FetchError(Failure.BLOCKED, "it asks for proof of a human visitor")
    elif _is_shell(page, is_short):
        error = FetchError(
            Failure.NEEDS_JAVASCRIPT, "the page is empty without a browser. Try the site's feed"
        )
    else:
        return None
    # A shell often declares its product, or its feed, all the same.
    page.ignore_shown_amounts()
    return None if page.offer or page.candidates or page.feeds else error


def _says_missing(page: HtmlPage) -> bool:
    headings = [markup.short_text(heading) for heading in page.root.findall(".//h1")[:3]]
    # After a separator comes the site's name.
    names = (re.split(r" [|–—-] ", name)[0] for name in (page.title, *headings))
    return any(_MISSING.fullmatch(name) for name in names if len(name) <= 60)


def _is_wall(page: HtmlPage, source: str) -> bool:
    """Says whether the page asks for proof of a human. Any one sign may be innocent, so it takes two."""
    has_machinery = next(page.root.iter("script", "iframe"), None) is not None
    titled = _WALL_TITLE.match(page.title) is not None
    worded = _WALL_WORDS.search(page.visible_text.replace("’", "'")) is not None
    challenges = len(page.visible_text) < 600 and _CHALLENGE.search(source) is not None
    return titled + worded + challenges + has_machinery >= 2


def _is_shell(page: HtmlPage, is_short: bool) -> bool:
    if not page.has_scripts:
        return False
    boxes = page.root.iter("div", "main", "app-root")
    mounts = (markup.short_text(box) for box in boxes if box.tag != "div" or box.get("id") in _MOUNT_IDS)
    has_empty_mount = any(not text or _SHELL_LINE.search(text[:80]) for text in islice(mounts, 20))
    if not has_empty_mount and not is_short:
        return False
    lines = page.content_text.splitlines()
    length = sum(len(line) for line in lines if not _SHELL_LINE.search(line))
    if not has_empty_mount:
        return not length and bool(lines or not page.visible_text)
    # Banners may stand around a mount. Under a heading of the page's own, it may be a mere widget.
    if any(markup.short_text(heading) in lines for heading in islice(page.root.iter("h1"), 3)):
        return length < 100 and not page.offer
    return length < 400
