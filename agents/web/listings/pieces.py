"""Reading one box as an entry: its title, address and price, and its other pieces under lasting keys.

A piece is known by its label, or else by its unit, or else by its element. So a flat that gives no floor
doesn't move its size into that column.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby, islice

from agents.web import markup
from agents.web.figures import is_current, runs_in
from agents.web.listings.boxes import EMPHASIS, class_names, headers_of, is_card, own_links
from agents.web.listings.entry import BUILT_IN, MAX_TEXT, MAX_TITLE, Entry
from agents.web.markup import Element
from agents.web.offers.element_hints import Mark
from agents.web.offers.money import CURRENCY, Money, bare_money, currency_in, find_money, plain
from agents.web.offers.text_runs import Run
from workspace.currencies import currency_of
from workspace.text import fold, one_line, shorten, storable
from workspace.values.meaning import meaning, unit_in_words
from workspace.values.reading import DATE, PLAIN, TEXT, TIME, currencies_of

MAX_PIECES = 60
_BETWEEN = re.compile(r" [·•|/] | ?[·•] ?|(?<=[^\W\d]|[23]), (?=\d)")
_LABELLED = re.compile(r"([^\W\d][^\d:]{0,28}) ?: (.+)")
_PRICE_NAME = re.compile(r"pri[cx]|preis|precio|prezzo|cena|rent|miete|cost|salary", re.I)
_NO_PRICE_BEFORE = re.compile(
    r"\b(?:save|was|rrp|uvp|statt|off|shipping|delivery|versand|deposit|kaution|nebenkosten"
    r"|reduced by|discount)"
    r"(?: (?:from|of|ab|up to|fee|costs?))?\W*$|\+ ?$|^ ?-$",
    re.I,
)
_NO_PRICE_AFTER = re.compile(
    r" ?(?:(?:/|per |pro ) ?(?:\d+ ?)?(?:m2|qm|sq|kg|k?g|m?l|lb|oz)\b|off\b|shipping|delivery|versand"
    r"|deposit|kaution|cashback|discount)",
    re.I,
)
_MONTHLY = re.compile(r" ?(?:(?:/|per |a |pro ) ?(?:mo|mth)|p/?m\b|mtl|monthly)", re.I)
_PRICE_HEADING = re.compile(rf"(?:{_PRICE_NAME.pattern})e?(?: ?\(.{{1,12}}\)| (?:in )?\S{{1,3}})?", re.I)
INSTALMENTS = 8  # An amount this many times a monthly one is the price, and no deposit on a rent.
# `£50k`, `$50-70K`, `£1.2m` and `1,2 Mio. €`
_SHORT = r"(?<![\d.,])\d{1,3}(?:[.,]\d{1,2})?"
_SCALED = re.compile(
    rf"(?P<sign>{CURRENCY} ?)?(?P<low>{_SHORT})(?: ?- ?\W?{_SHORT})?"
    rf"(?P<scale>(?i:k|m| ?mio\.?| million))(?!\w)(?(sign)|(?:-\w+| - \w+)?(?P<after> ?{CURRENCY}))"
)
# Classes that say how a piece looks, and nothing of what it is.
_UTILITY = re.compile(
    r"-?(?:text|font|bg|border|rounded|shadow|flex|grid|items|justify|self|gap|leading|tracking|line|overflow"
    r"|whitespace|break|object|cursor|transition|align|float|pull|col|min|max|css|sc|fw|[mp][trblxyse]?|[whd])"
    r"(?:-[\w-]+)?|truncate|absolute|relative|block|inline[\w-]*|hidden|(?:upper|lower)case|capitalize|italic"
    r"|underline|bold|small|muted|grow|shrink|group"
)
_LOUD = re.compile(r"bold|font-medium|font-black|text-(?:lg|\d?xl)|line-clamp|(?<![\w-])h[1-6]\b")


@dataclass(frozen=True)
class _Piece:
    text: str
    element: Element
    label: str = ""


def entries_of(boxes: Sequence[Element], base: str, currencies: tuple[str, ...]) -> Iterator[Entry]:
    tables: dict[Element | None, list[str]] = {}
    read = []
    for box, link in zip(boxes, own_links(boxes, base), strict=True):
        if box.getparent() not in tables:
            tables[box.getparent()] = headers_of(box)
        headers = tables[box.getparent()]
        if not headers or box.find("td") is not None:
            pieces = list(islice(_cells(box, headers) if headers else _labelled(_pieces(box)), MAX_PIECES))
            read.append((box, link, pieces))
    naming = _naming_place([pieces for _, _, pieces in read])
    said = Counter(markup.short_text(link[0]) for _, link, _ in read if link)
    del said[""]
    has_links = 2 * sum(link is not None for _, link, _ in read) > len(read)
    for box, link, pieces in read:
        is_button = link and said[markup.short_text(link[0])] > max(2, len(read) // 2)
        title = _title(box, link[0] if link and not is_button else None, pieces, naming)
        priced, money = _price(pieces)
        if title and (link or tables[box.getparent()] or money or (len(pieces) > 1 and not has_links)):
            rest = (
                one
                for one in pieces
                if one is not priced
                and (one.text not in plain(title) or meaning(one.text).unit)
                and one.text != plain(title)
            )
            yield Entry(
                storable(shorten(title, MAX_TITLE)),
                link and link[1],
                money.amount if money else None,
                currency_of(money.sign, currencies) if money else None,
                storable(shorten(_text(box), MAX_TEXT)),
                dict(_keyed(rest)),
            )


def _text(box: Element) -> str:
    """Returns all that the box says, with a space between parts that only a style sets apart."""
    return one_line(" ".join(run.text for run in _current_runs(box)))


def _current_runs(box: Element) -> list[Run]:
    """Returns the box's text less what is hidden or struck, and less a former price beside a present one."""
    runs = [run for run in runs_in(box)[:400] if is_current(run)]
    priced = [run for run in runs if next(find_money(run.text), None)]
    former = [run for run in priced if run.marks & Mark.FORMER]
    return [run for run in runs if len(former) == len(priced) or all(run is not one for one in former)]


def _holder(element: Element, box: Element) -> Element:
    """Returns the element that sets this text apart. Emphasis doesn't."""
    while element is not box and element.tag in EMPHASIS and not class_names(element):
        element = next(element.iterancestors())
    return element


def _pieces(box: Element) -> Iterator[_Piece]:
    runs = _current_runs(box)
    held: tuple[int, _Piece] | None = None
    for (line, element), same in groupby(runs, key=lambda run: (run.line, _holder(run.element, box))):
        text = re.sub(r"(?<=m) (?=[23]\b)| (?=:)", "", " ".join(run.text for run in same))
        # A number and its unit often have an element each.
        if (
            held
            and held[0] == line
            and meaning(held[1].text).unit == PLAIN
            and meaning(f"{held[1].text} {text}").unit
        ):
            held = line, _Piece(f"{held[1].text} {text}", held[1].element)
            continue
        yield from _parted(held[1]) if held else ()
        held = line, _Piece(text, element)
    yield from _parted(held[1]) if held else ()


def _parted(piece: _Piece) -> Iterator[_Piece]:
    is_list = (
        len(piece.text) <= 120
        and piece.element.tag not in ("a", *markup.HEADING_TAGS)
        and not meaning(piece.text).unit
    )
    for text in _BETWEEN.split(piece.text) if is_list else [piece.text]:
        if any(map(str.isalnum, text)):
            yield _Piece(text.strip(" ,|·•"), piece.element)


def _labelled(pieces: Iterator[_Piece]) -> Iterator[_Piece]:
    label = ""
    for piece in pieces:
        is_named = piece.element.tag == "dt" or "label" in piece.element.get("class", "").lower()
        if (
            len(piece.text) <= 30
            and not label
            and (piece.text.endswith(":") or is_named)
            and not re.search(r"\d", piece.text)
        ):
            label = piece.text.rstrip(": ")
        elif (
            not label
            and piece.element.tag not in ("a", *markup.HEADING_TAGS)
            and len(piece.text) <= 80
            and (both := _LABELLED.fullmatch(piece.text))
        ):
            yield _Piece(both[2], piece.element, both[1].strip())
        else:
            yield _Piece(piece.text, piece.element, label)
            label = ""


def _cells(row: Element, headers: Sequence[str]) -> Iterator[_Piece]:
    at = 0
    for cell in (one for one in row if one.tag in ("td", "th")):
        if text := " ".join(run.text for run in _current_runs(cell)):
            yield _Piece(text, cell, headers[at] if at < len(headers) else "")
        at += int(span) if (span := cell.get("colspan", "")[:2]).isdecimal() else 1


def _place(piece: _Piece) -> str:
    return f"{piece.element.tag} {piece.element.get('class', '')[:300]} {piece.label}"


def _naming_place(entries: Sequence[Sequence[_Piece]]) -> str:
    """Returns the place of titles that nothing marks: its text differs, stands out and comes early."""
    worth: dict[str, dict[str, float]] = defaultdict(dict)
    for pieces in entries:
        names = (one for one in pieces if _is_name(one.text) and meaning(one.text).unit == TEXT)
        met = set()
        for at, piece in enumerate(one for one in names if not next(find_money(one.text), None)):
            if (place := _place(piece)) not in met:
                met.add(place)
                loud = 3 if _LOUD.search(place) else 1
                worth[place][piece.text] = loud * min(len(piece.text), 20) / (at + 3)
    return max(worth, key=lambda place: sum(worth[place].values()), default="")


def _title(box: Element, link: Element | None, pieces: Sequence[_Piece], naming: str) -> str:
    inside = list(islice(box.iter(), 200))
    headings = (one for one in inside if one.tag in markup.HEADING_TAGS)
    named = (
        one
        for one in inside[1:]
        if re.search(
            r"title|(?<![a-z])name|headline", f"{one.get('class', '')} {one.get('itemprop', '')}", re.I
        )
    )
    own = [link] if link is not None and not is_card(link) else []
    beside = [
        one for one in own if any(box.tag in markup.HEADING_TAGS for box in islice(one.iterancestors(), 2))
    ]
    said = (markup.short_text(one) for one in (*beside, *headings, *named, *own))
    labels = (
        one.get(name, "") for one in (*own, *box.iter("img")) for name in ("title", "aria-label", "alt")
    )
    texts = (
        *said,
        *(piece.text for piece in pieces if _place(piece) == naming),
        *(piece.text for piece in pieces if len(piece.text) > 15),
        *labels,
        *(piece.text for piece in pieces),
    )
    return next((one_line(text) for text in texts if _is_name(text)), "")


def _is_name(text: str) -> bool:
    is_button = re.fullmatch(
        r"(?:(?:read|view|see|learn) )?(?:more|details?)\W*|view|apply(?: now)?|buy(?: now)?", fold(text)
    )
    return any(map(str.isalpha, text)) and not is_button and not currencies_of(meaning(text).unit)


def _price(pieces: Sequence[_Piece]) -> tuple[_Piece | None, Money | None]:
    """Returns the amount that is called a price or, failing that, the first that stands by itself."""
    found = [
        (
            not _PRICE_NAME.search(f"{piece.label} {_names(piece.element)}"),
            at,
            piece,
            money,
            bool(_MONTHLY.match(text, money.end)),
        )
        for at, piece in enumerate(pieces)
        if len(piece.text) <= 70
        for text in [_SCALED.sub(_in_full, piece.text)]
        for money in find_money(text)
        if not _NO_PRICE_BEFORE.search(f"{piece.label} {text[: money.start]}")
        and not _NO_PRICE_AFTER.match(text, money.end)
        and not any(
            one.tag in markup.HEADING_TAGS and len(piece.text) > money.end - money.start + 15
            for one in (piece.element, *islice(piece.element.iterancestors(), 1))
        )
    ]
    most = max((money.amount for *_, money, is_monthly in found if not is_monthly), default=0)
    prices = (one for one in found if not (one[4] and most >= INSTALMENTS * one[3].amount))
    if best := min(prices, key=lambda one: one[:2], default=None):
        return best[2], best[3]
    for piece in pieces:
        if _PRICE_HEADING.fullmatch(piece.label) and (bare := bare_money(plain(piece.text))):
            return piece, replace(bare, sign=bare.sign or currency_in(piece.label) or "")
    return None, None


def _in_full(scaled: re.Match[str]) -> str:
    amount = Decimal(scaled["low"].replace(",", ".")).scaleb(3 if scaled["scale"] in "kK" else 6)
    return f"{scaled['sign'] or ''}{amount:.0f}{scaled['after'] or ''}"


def _names(element: Element) -> str:
    return " ".join(one.get("class", "")[:200] for one in (element, *islice(element.iterancestors(), 1)))


def _keyed(pieces: Iterator[_Piece]) -> Iterator[tuple[str, str]]:
    times = Counter[str](BUILT_IN)
    for piece in pieces:
        unit, names = meaning(piece.text).unit, class_names(piece.element)
        is_measure = unit not in (TEXT, PLAIN) and not currencies_of(unit)
        telling = [name for name in names if not _UTILITY.fullmatch(name)]
        place = f".{telling[-1]}" if telling else ".".join([piece.element.tag, *names[:4]])
        key = fold(piece.label) or (
            {DATE: "date", TIME: "time"}.get(unit, unit_in_words(unit)) if is_measure else place
        )
        key = one_line(re.sub(r"[,;:=]", " ", key.lower()))
        times[key] += 1
        yield (
            key + f" {times[key]}" * (times[key] > 1),
            storable(shorten(piece.text.replace("m2", "m²") if unit == "m2" else piece.text, MAX_TITLE)),
        )
