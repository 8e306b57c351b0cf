"""What a page is about, so that its own product can be told from the others on it."""

import re
from dataclasses import dataclass
from itertools import islice

from agents.web import markup
from agents.web.address import absolute
from agents.web.markup import Element

_MAX_HEADINGS = 200


@dataclass(frozen=True)
class Subject:
    url: str
    heading: Element | None
    names: list[frozenset[str]]
    """The words of the heading and of the titles."""

    def likeness(self, name: str, url: str) -> float:
        """Scores from 0 to 1 how well a product's name matches the page's, plus 1 if it gives this address.

        The score is -1 for what is plainly another product: another name at another address.
        """
        own = _words(name)
        by_name = _overlap(own, self.names)
        address = absolute(self.url, url) if url else None
        if address and _without_query(address) != _without_query(self.url):
            return -1 if own and not by_name else by_name
        return by_name + bool(address)


def subject_of(root: Element, url: str) -> Subject:
    meta = markup.meta_tags(root)
    titles = [
        words for title in (markup.title_of(root), meta.get("og:title", "")) if (words := _words(title))
    ]
    heading = _heading(root, titles)
    names = titles if heading is None else [*titles, _words(markup.short_text(heading))]
    return Subject(url, heading, names)


def _heading(root: Element, titles: list[frozenset[str]]) -> Element | None:
    """Returns the heading most like the title. Shops also put their logo and their dialogs in an `h1`."""

    def fit(heading: Element) -> float:
        own = _words(markup.short_text(heading))
        overlap = _overlap(own, titles)
        if heading.tag != "h1":
            return overlap - 0.45
        is_logo = any(link.get("href") == "/" for link in islice(heading.iter("a"), 1))
        return (overlap + 0.1) / (10 if is_logo else 1) if own else 0

    headings = [*islice(root.iter("h1"), _MAX_HEADINGS), *islice(root.iter("h2", "h3"), _MAX_HEADINGS)]
    best = max(headings, key=fit, default=None)
    best = best if best is not None and fit(best) > 0 else None
    if best is None or fit(best) < 0.3:
        # Older shops write the name in a `div`, a `td` or a `b`.
        plain = (box for box in root.iter("div", "span", "td", "p", "b", "strong", "font") if not len(box))
        named = (box for box in islice(plain, 3000) if 8 <= len((box.text or "").strip()) <= 200)
        fits = ((_overlap(_words(box.text or ""), titles), box) for box in named)
        overlap, box = max(fits, key=lambda pair: pair[0], default=(0, None))
        return box if overlap >= 0.6 else best
    return best


def _words(text: str) -> frozenset[str]:
    """Returns the text's words, case-folded. Each character is a word in the scripts that use no spaces."""
    return frozenset(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text[:500].casefold()))


def _overlap(own: frozenset[str], names: list[frozenset[str]]) -> float:
    return max((2 * len(own & name) / (len(own) + len(name) or 1) for name in names), default=0)


def _without_query(url: str) -> str:
    return re.split(r"[?#]", url.partition("//")[2])[0].rstrip("/")
