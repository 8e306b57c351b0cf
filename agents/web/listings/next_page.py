"""Finding a listing's next page, from its links' words, their addresses and its row of page numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from urllib.parse import parse_qsl, unquote, urlsplit

from agents.web import markup
from agents.web.address import absolute
from agents.web.markup import Element
from workspace.text import fold

ENOUGH = 4
_NEXT = (
    "next|nxt|weiter|vor|vorwärts|nächste[rs]?|suivante?s?|suiv|siguientes?|sig|següent|próxim[ao]s?|proxim[ao]|seguinte"
    "|avançar|successiv[aoi]|succ|avanti|prossim[ao]|volgende|następn[aey]|nast|dalej|další|ďalš[ií]a?|ďalej|následující"
    "|nästa|neste|næste|seuraava|következő|tovább|următoarea|urmatoarea|înainte|sonraki|ileri|i̇leri|sljedeća|sledeća"
    "|naslednja|naprej|επόμεν[ηο]|след|следующ(?:ая|ий|ие)|далее|дальше|впер[её]д|наступна|далі|следваща|напред|הבא"
    "|التالي|التالية|بعدی|अगला|পরবর্তী|ถัดไป|tiếp|sau|berikutnya|selanjutnya|seterusnya"
    "|[下后後]一?[页頁]|次の?(?:ページ|\\d+件)?へ?|다음"
)
_PAGE = (
    "page|seite|p[aá]gina|stron[ay]|str[aá]nk?a|sidan?|side|sivu|oldal|sayfa|σελίδα|страница|сторінка|trang|halaman"
    "|صفحه|الصفحة|페이지|results?|entries|items|products|jobs|\\d+"
)
_SAYS_NEXT = re.compile(rf"(?:(?:go to|to|the|zur|aller à la|ir a la|{_PAGE}) )*(?:{_NEXT})(?: (?:{_PAGE}))*")
_SAYS_MORE = re.compile(
    r"(?:(?:load|show|view|see) )?more(?: \w+){0,2}|mehr (?:laden|anzeigen)|показать ещ[её]"
)
_SAYS_ELSE = re.compile(
    r"\b(?:last|end|prev\w*|first|older|newer|letzte|derni[eè]re?|[uú]ltim[ao]|последняя|конец)\b|[末尾]页"
)
_NAMED_NEXT = re.compile(r"(?<![a-z])(?:next|nxt)|next(?![a-z])")
_ARROW = re.compile(r"[>›»→❯▶►⟩〉]|>>|->")
_PAGER = re.compile(r"pagin|pager|paging|page[-_]?(?:n[au]|link|list|bar)|(?<![a-z])pages(?![a-z])")
_CURRENT = re.compile(r"(?<![a-z])(?<!not[-_])(?:current|active|selected|cur|on)(?![a-z])")
_NUMBER = re.compile(r"(?:[^\W\d]+ )?[\[(]?(\d{1,6})[\]).]?")
_COUNTS_PAGES = re.compile(
    r"(?<![a-z])(?:p|pg|pn|pag\w*|seite|strona|sayfa|\w*page\w*|start|offset|from|skip|limitstart)[=/_-]?\d{1,6}(?![\w%])"
)
_PAGE_KEYS = frozenset({"next", "next_page", "nextpage", "next_url", "nexturl", "next_page_url", "nextlink"})


def next_in_html(root: Element, url: str, base: str) -> str | None:
    """Returns the address of the page that continues this one, on the same site, or None."""
    links = {
        link: target
        for link in islice(root.iter("a", "link"), markup.MAX_ADDRESSES)
        if (target := _target(link, base)) and _site(target) == _site(url)
    }
    here, numbered = _parts(url), set(_after_current(links, url))
    signs: dict[str, dict[str, int]] = defaultdict(dict)
    for link, target in links.items():
        for sign, weight in _signs(link) if _parts(target) != here else ():
            signs[target][sign] = max(weight, signs[target].get(sign, weight))
    for target in numbered:
        signs[target]["number"] = 3
    for found in signs.values():
        if max(found.values()) >= 3:
            found.pop("other", 0)  # The next page may be the last too.
    scores = {target: sum(found.values()) + _by_address(target, url) for target, found in signs.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= ENOUGH else None


def next_in_json(value: object, url: str, depth: int = 2) -> str | None:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key.lower() in _PAGE_KEYS:
            given = inner.get("href") if isinstance(inner, dict) else inner
            target = (
                absolute(url, given) if isinstance(given, str) and re.match(r"https?:|[/?]", given) else None
            )
            return target if target and _site(target) == _site(url) and target != url else None
        if depth and (found := next_in_json(inner, url, depth - 1)):
            return found
    return None


def _target(link: Element, base: str) -> str | None:
    href = link.get("href", "#").strip()
    return None if href.startswith("#") else (absolute(base, href) or "").partition("#")[0]


def _site(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def _parts(url: str) -> tuple[str, frozenset[tuple[str, str]]]:
    split = urlsplit(url)
    return unquote(split.path).rstrip("/"), frozenset(parse_qsl(split.query))


def _names(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}"[:300].lower()


def _signs(link: Element) -> Iterator[tuple[str, int]]:
    """Yields each kind of sign that a link leads on, with its weight."""
    if "next" in link.get("rel", "").lower().split():
        yield "rel", 2
    if link.tag == "link" or len(text := fold(markup.short_text(link))) > 40:
        return
    inner = list(islice(link.iter(), 6))
    labels = [
        text,
        *(fold(one.get(name, "")[:80]) for one in inner for name in ("title", "aria-label", "alt")),
    ]
    words = [" ".join(re.findall(r"[^\s\W_]+|[\u0900-\u0e7f]+", label)) for label in labels]
    if any(_SAYS_ELSE.search(one) for one in words):
        yield "other", -ENOUGH if text else -2
        return
    around = list(islice(link.iterancestors(), 3))
    if any(_SAYS_NEXT.fullmatch(one) for one in words):
        yield "word", 3 if _SAYS_NEXT.fullmatch(words[0]) or not words[0] else 1
    elif _SAYS_MORE.fullmatch(words[0]) or _ARROW.fullmatch(text.replace(" ", "")):
        yield "word", 1
    elif words[0] and not words[0].isdigit():
        return
    images = (one.get("src", "").rpartition("/")[2].lower() for one in inner)
    if any(map(_NAMED_NEXT.search, (*map(_names, [*inner, *around[:1]]), *images))):
        yield "name", 2 if not words[0] else 1
    if not text.isdigit() and any(_PAGER.search(_names(one)) for one in (link, *around)):
        yield "pager", 1


def _by_address(target: str, url: str) -> int:
    """Returns how much the address looks like this one's with the next number, or like an earlier page's."""
    old, new = (
        Counter(re.findall(r"\d+|[^\W\d]+", unquote(one.partition("//")[2]).lower())) for one in (url, target)
    )
    gone, come = (
        [int(part) for part in side if part.isdecimal() and len(part) < 9] for side in (old - new, new - old)
    )
    counts = bool(_COUNTS_PAGES.search(target.lower()))
    if len(gone) == len(come) == 1:
        return 2 + counts if come[0] == gone[0] + 1 else 1 + counts if come[0] > gone[0] else -2
    is_longer = not any(part.isalpha() for part in old - new if part not in ("www", "html", "index", "php"))
    is_sibling = _parts(target)[0] == _parts(url)[0] or (is_longer and not gone and come[-1:] in ([1], [2]))
    return 2 * counts + is_sibling


def _after_current(links: Mapping[Element, str], url: str) -> Iterator[str]:
    """Yields, for each row of page numbers, the address of the one after the current page."""
    rows: dict[Element, dict[int, Element]] = defaultdict(dict)
    for link in links:
        if link.tag == "a" and markup.few_children(link) < 3 and (number := _number(link)):
            box = next(
                (
                    one
                    for one in link.iterancestors()
                    if len(markup.short_text(one)) > len(markup.short_text(link))
                ),
                None,
            )
            if box is not None:
                rows[box].setdefault(number, link)
    for box, row in rows.items():
        marked = (n for n, link in row.items() if _parts(links[link]) == _parts(url) or _is_marked(link, box))
        plain = (int(n) for n in re.findall(r"(?<![\w.,/-])\d{1,6}(?![\w/-]|[.,]\d)", _unlinked(box, links)))
        for current in [*marked, *(n for n in plain if n not in row and (n - 1 in row or n == 1))][:1]:
            if current + 1 in row and _parts(links[row[current + 1]]) != _parts(url):
                yield links[row[current + 1]]


def _number(link: Element) -> int:
    found = _NUMBER.fullmatch(markup.short_text(link))
    return int(found[1]) if found else 0


def _is_marked(link: Element, box: Element) -> bool:
    own = (link, *(one for one in islice(link.iterancestors(), 1) if one is not box))
    return any(one.get("aria-current") in ("page", "true") or _CURRENT.search(_names(one)) for one in own)


def _unlinked(box: Element, links: Mapping[Element, str]) -> str:
    pieces = (
        (one.text if one not in links and one.getparent() not in links else "", one.tail)
        for one in islice(box.iter(), 200)
    )
    return " ".join(piece[:200] for pair in pieces for piece in pair if piece)
