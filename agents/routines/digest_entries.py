"""A digest's entries: one for each story, and how they are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from agents.meaning.words import stems
from agents.routines.addresses import address_in
from agents.routines.plain_prose import plain_markdown
from agents.web.address import absolute
from workspace.text import shorten

MAX_TEXT, MAX_SHORT_TEXT, MAX_HEADING = 600, 280, 100
TITLED_SOURCES, MOST_SOURCES = 2, 12
NEW_WORDS = 0.4
UNGROUPED = "Also of note"


def _url_in(cell: str) -> str:
    return (absolute("", cell) if len(cell.split()) == 1 else None) or address_in(cell)


def href_of(cell: str) -> str:
    """Returns the address in a cell as an entry links to it, or ""."""
    return quote(_url_in(cell), safe="%/:?#@!$&*+,;=")


@dataclass(frozen=True)
class Article:
    """A row, in the parts that a digest shows."""

    row: int
    title: str
    address: str
    text: str
    rank: str
    source: str
    group: str

    @property
    def url(self) -> str:
        return _url_in(self.address)

    def link(self, length: int = MAX_TEXT) -> str:
        title = plain_markdown(shorten(self.title, length)) or f"Row {self.row}"
        return f"[{title}]({href_of(self.address)})" if self.url else title

    def byline(self) -> str:
        source = plain_markdown(shorten(self.source, 60))
        return f" ({source})" if source else ""


@dataclass(frozen=True)
class Entry:
    lead: Article
    others: Sequence[Article]
    text: str
    is_update: bool


def is_news(article: Article, told: Iterable[Article]) -> bool:
    """Says whether enough of its title's words are in none of the articles that told its story before."""
    words = stems(article.title)
    new = words.difference(*(stems(f"{one.title} {one.text}") for one in told))
    return len(new) >= max(min(2, len(words)), NEW_WORDS * len(words))


def by_group(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Returns the entries under their headings, that of the best entry first."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(plain_markdown(shorten(entry.lead.group, MAX_HEADING)), []).append(entry)
    return dict(sorted(groups.items(), key=lambda group: not group[0]))


def as_list(entries: Sequence[Entry]) -> str:
    lines = []
    for entry in entries:
        rank = f" ({plain_markdown(entry.lead.rank)})" if entry.lead.rank else ""
        text = plain_markdown(shorten(entry.text, MAX_TEXT))
        lines += [
            f"- {_opening(entry)}{rank}{f': {text}' if text else ''}",
            *(f"  {line}" for line in _also(entry)),
        ]
    return "\n".join(lines)


def as_sections(groups: dict[str, list[Entry]]) -> str:
    """Returns the entries under headings. They are numbered throughout, for the buttons in a chat."""
    blocks, number = [], 0
    for heading, entries in groups.items():
        if heading or len(groups) > 1:
            blocks.append(f"## {heading or UNGROUPED}")
        for entry in entries:
            number += 1
            lines = [_opening(entry), plain_markdown(_excerpt(entry.text)), *_also(entry)]
            marker = f"{number}. "
            blocks.append(marker + ("\n" + " " * len(marker)).join(filter(None, lines)))
    return "\n\n".join(blocks)


def _opening(entry: Entry) -> str:
    return f"{'Update: ' if entry.is_update else ''}{entry.lead.link()}{entry.lead.byline()}"


def _excerpt(text: str) -> str:
    """Shortens the text between words, so that no number loses its end."""
    if len(text) <= MAX_SHORT_TEXT:
        return text
    start = text[:MAX_SHORT_TEXT]
    sentence = start.rfind(". ", MAX_SHORT_TEXT // 3)
    return start[: sentence + 1] if sentence > 0 else f"{start.rpartition(' ')[0] or start}…"


def _also(entry: Entry) -> list[str]:
    """Returns a line for each of the first few, with its title: it may be another story after all."""
    lines = [f"- {one.link(100)}{one.byline()}" for one in entry.others[:TITLED_SOURCES]]
    rest = entry.others[TITLED_SOURCES:MOST_SOURCES]
    links = [replace(one, title=one.source or one.title).link(40) for one in rest]
    if more := len(entry.others[MOST_SOURCES:]):
        links.append(f"{more} more")
    return lines + [f"- Also: {', '.join(links)}"] * bool(links)
