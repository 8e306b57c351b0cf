"""The figures on a page that the owner can point at, and the selector that finds one again another day."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import groupby, islice

from agents.web import markup
from agents.web.cpu_limit import processor_time
from agents.web.figures import Figure, figures_in, is_current, runs_in
from agents.web.html_page import HtmlPage
from agents.web.markup import Element
from agents.web.offers.element_hints import Mark
from agents.web.page import Kind, Page
from agents.web.page_content import frame_of
from agents.web.selection import NotSelected, elements, select, value_figures

MAX_VALUES = 20_000
SECONDS = 10
_NAME = re.compile(r"[A-Za-z_][\w-]{0,60}", re.ASCII)
# Made up by a build, or holding a product's number: it won't be there next month, or on the next product.
_GENERATED = re.compile(r"\d{3}|\d[A-Za-z]|[a-z_][A-Z]{2}|_\d|^(?:_|(?:css|sc|jsx|svelte)-)")
_HOOKS = ("itemprop", "data-testid", "data-test", "data-qa")
_LABEL = re.compile(r"[^\W\d](?:[^\W\d]|[ -])+[^\W\d]")


@dataclass(frozen=True)
class Piece:
    """A stretch of a page's text, and the figures in it."""

    text: str
    figures: list[Figure]
    line: int
    where: Element | str  # Its element, or its JSONPath.
    is_current: bool = True
    rank: tuple[bool, ...] = ()  # Of pieces that show one number, the lowest is likeliest the page's own.


def pieces_of(page: Page) -> list[Piece]:
    if isinstance(page, HtmlPage):
        return [
            Piece(
                run.text,
                figures_in(run.text),
                run.line,
                run.element,
                is_current(run),
                (Mark.LINK in run.marks, Mark.PRICE not in run.marks),
            )
            for run in runs_in(page.root, frame_of(page.root))
            if Mark.HIDDEN not in run.marks
        ]
    values = islice(_values(json.loads(page.text)), MAX_VALUES) if page.kind is Kind.JSON else ()
    return [
        Piece(str(value)[:2000], value_figures(value), line, path)
        for line, (path, value) in enumerate(values)
    ]


def lines_of(pieces: list[Piece]) -> list[list[Piece]]:
    return [list(line) for _, line in groupby(pieces, key=lambda piece: piece.line)]


def _values(value: object) -> Iterator[tuple[str, object]]:
    pending = [("$", value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            steps = {key: f".{key}" if key.isidentifier() else f"[{json.dumps(key)}]" for key in value}
            pending += [(path + steps[key], inner) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            pending += reversed([(f"{path}[{at}]", inner) for at, inner in enumerate(value)])
        else:
            yield path, value


def selector_for_number(page: Page, number: Decimal) -> str | None:
    """Returns a selector for the place where the page shows this number, or None if it doesn't."""
    shown = [
        (not figure.sign, piece.rank, at, piece, figure)
        for at, piece in enumerate(pieces_of(page))
        for figure in piece.figures
        if figure.number == number and piece.is_current and (figure.sign or len(piece.text) <= 40)
    ]
    best = sorted(shown, key=lambda one: one[:3])[:5]
    return next(filter(None, (selector_for(page, piece, figure) for *_, piece, figure in best)), None)


def selector_for(page: Page, piece: Piece, figure: Figure) -> str | None:
    """Returns the selector least likely to break that reads this figure and matches nothing else."""
    tried = [piece.where] if isinstance(piece.where, str) else _selectors(page, piece.where)
    endings = ["", *(f"::amount({place})" for place in range(1, 9))]
    with processor_time(SECONDS):
        for what in tried:
            with suppress(NotSelected):
                for ending in endings:
                    read = select(page, what + ending).figure
                    if read and (read.number, bool(read.sign)) == (figure.number, bool(figure.sign)):
                        return what + ending
    return None


def _selectors(page: Page, element: Element) -> Iterator[str]:
    """Yields selectors that match only the element or a box just around it.

    A generated name goes before a place: it stops matching, where a place comes to hold another amount.
    """
    boxes = [element, *islice(element.iterancestors(), 5)]
    boxes = [box for box in boxes if box is element or len(markup.short_text(box)) <= 60]
    for ways in (_by_name, _by_label, partial(_by_name, lasting=False), _by_place):
        for box in boxes:
            yield from (what for what in islice(ways(box), 40) if elements(page, what) == [box])


def _names(element: Element, *, lasting: bool = True) -> list[str]:
    given = [(f'[{key}="{{}}"]', element.get(key, "")) for key in _HOOKS]
    given += [
        ("#{}", element.get("id", "")),
        *((".{}", name) for name in element.get("class", "").split()[:4]),
    ]
    fit = (
        form.format(name)
        for form, name in given
        if _NAME.fullmatch(name) and not (lasting and _GENERATED.search(name))
    )
    return sorted(fit, key=lambda name: "pric" not in name.lower())


def _tag(element: Element) -> str:
    return element.tag if _NAME.fullmatch(element.tag) else "*"


def _by_name(element: Element, *, lasting: bool = True) -> Iterator[str]:
    own = _names(element, lasting=lasting)[:3]
    yield from own
    for outer in islice(element.iterancestors(), 8):
        yield from (f"{name} {inner}" for name in _names(outer, lasting=lasting)[:2] for inner in own)
    if (parent := element.getparent()) is not None:
        yield from (f"{name} > {_tag(element)}" for name in _names(parent, lasting=lasting)[:2])


def _by_label(element: Element) -> Iterator[str]:
    def labelled(box: Element | None) -> list[str]:
        label = None if box is None else _LABEL.search(markup.short_text(box)[:40])
        return [f'{_tag(box)}:contains("{label[0]}")'] if label and box is not None else []

    yield from labelled(element)
    # With a figure of its own, what comes before is a discount or another price, and no label.
    if (before := element.getprevious()) is not None and not figures_in(markup.short_text(before)):
        yield from (f"{label} + {_tag(element)}" for label in labelled(before))
    yield from (f"{label} > {_tag(element)}" for label in labelled(element.getparent()))


def _by_place(element: Element) -> Iterator[str]:
    path = ""
    for box in (element, *element.iterancestors()):
        if path:
            yield from (f"{name}{path}" for name in _names(box)[:1])
            if box.tag in ("main", "html"):
                yield box.tag + path
        before = sum(1 for _ in box.itersiblings(box.tag, preceding=True))
        path = f" > {_tag(box)}:nth-of-type({before + 1}){path}" if _tag(box) != "*" else f" > *{path}"
