"""An HTML page: an article, a page of links or a product."""

import re
from dataclasses import replace
from itertools import islice

from django.utils.functional import cached_property
from lxml import etree

from agents.web import markup
from agents.web.address import absolute, addresses_in
from agents.web.markup import Element
from agents.web.offers.offer import Pricing
from agents.web.page import MAX_TEXT_SEARCHED, Kind, Link, Page
from workspace.text import one_line

WHOLE_PAGE_LENGTH = 2400
"""A page with no more text than this may fit in one result, and is returned whole."""
MAX_LINKS = 1000
# trafilatura's time grows faster than the page; past this, dropping the menus has to do.
MAX_ELEMENTS_TO_EXTRACT = 15_000

_CHROME_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "dialog", "search"})
_CHROME_NAME = re.compile(
    r"(?:^| )(?:(?:site|main|top)[-_])?"
    r"(?:nav|navbar|menu|footer|sidebar|breadcrumbs?|pagination|cookie\S*)(?: |$)"
)
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml|feed\+json", re.I)
_FEED_PATH = re.compile(r"(?:/(?:feed|rss|atom)(?:\.xml|\.json)?|/index\.xml|\.rss|\.atom)/?$", re.I)


class HtmlPage(Page):
    def __init__(self, url: str, source: str) -> None:
        self.root = markup.parse(source)
        headings = map(markup.short_text, self.root.iter("h1"))
        super().__init__(url, "", title=(markup.title_of(self.root) or next(headings, ""))[:300])

    @cached_property
    def kind(self) -> Kind:
        if self.offer or self.candidates:
            return Kind.PRODUCT
        return Kind.LINKS if self._lists_links else Kind.ARTICLE

    @cached_property
    def visible_text(self) -> str:
        return markup.visible_text(self.root)

    @cached_property
    def content_text(self) -> str:
        """Returns the visible text without menus, headers, footers and sidebars."""
        return markup.visible_text(self.root, without=self.chrome)

    @cached_property
    def text(self) -> str:
        if len(self.visible_text) <= WHOLE_PAGE_LENGTH:
            return self.visible_text
        is_long = len(self.visible_text) > MAX_TEXT_SEARCHED
        main = "" if is_long or self.kind is Kind.LINKS else _main_text(self.root)
        return main or self.content_text or self.visible_text

    @cached_property
    def links(self) -> tuple[Link, ...]:
        return self.listed if self.kind is Kind.LINKS else ()

    @cached_property
    def listed(self) -> tuple[Link, ...]:
        """Returns the entries that it lists, even where their prices make it look like a product's page."""
        if not self._lists_links:
            return ()
        headlines = [link for link, is_headline in self._content_links.items() if is_headline]
        # Where entries have headlines, the other links are their authors, tags and comments.
        return tuple(headlines if self._has_headlines else self._content_links)

    @cached_property
    def feeds(self) -> tuple[str, ...]:
        tags = [tag for tag in self.root.iter("link", "a") if _advertises_feed(tag)]
        tags.sort(
            key=lambda tag: (tag.tag == "a", "comment" in f"{tag.get('href')} {tag.get('title')}".lower())
        )
        found = (absolute(self.base, tag.get("href", "")) for tag in tags[:20])
        return tuple(dict.fromkeys(url.partition("#")[0] for url in found if url))

    @cached_property
    def addresses(self) -> frozenset[str]:
        linked = markup.linked_addresses(self.root, self.base)
        return frozenset([*linked, *self.feeds, *addresses_in(self.visible_text[:MAX_TEXT_SEARCHED])])

    @cached_property
    def pricing(self) -> Pricing:
        from agents.web.offers.pricing import find_pricing  # Its vocabulary takes a while to compile.

        return find_pricing(self.root, self.address)

    def ignore_shown_amounts(self) -> None:
        """Takes prices from the markup alone. What a shell or a wall shows is a banner's."""
        from agents.web.offers.pricing import find_pricing

        declared = find_pricing(self.root, self.address, declared_only=True)
        self.pricing = replace(declared, awaits_price=not declared.offer and not declared.candidates)

    @property
    def has_scripts(self) -> bool:
        return any("json" not in script.get("type", "") for script in self.root.iter("script"))

    @cached_property
    def address(self) -> str:
        """Returns the page's web address, which a page saved to a file may give in its canonical link."""
        canonical = (tag.get("href", "") for tag in self.root.iter("link") if tag.get("rel") == "canonical")
        return absolute("", self.url) or absolute("", next(canonical, "")) or self.url

    @cached_property
    def base(self) -> str:
        stated = next((tag.get("href", "") for tag in self.root.iter("base")), "")
        return absolute(self.address, stated) or self.address

    @cached_property
    def chrome(self) -> frozenset[Element]:
        """Returns the outermost elements that frame the content. An article's own header is content."""
        content = {box for core in islice(self.root.iter("main", "h1"), 20) for box in core.iterancestors()}
        found, articles = set(), 0
        walk = etree.iterwalk(self.root, events=("start", "end"))
        for event, element in walk:
            if element.tag in ("article", "main", "section", "li"):
                articles += 1 if event == "start" else -1
            is_header = element.tag == "header" and not articles
            if event == "start" and (is_header or (element not in content and _is_chrome(element))):
                found.add(element)
                walk.skip_subtree()
        return frozenset(found)

    @cached_property
    def _content_links(self) -> dict[Link, bool]:
        """Maps a link for each address in the content, under its best title, to whether it is a headline."""
        best: dict[str, tuple[bool, int, str]] = {}
        walk = etree.iterwalk(self.root, events=("start",))
        for _, element in walk:
            if element in self.chrome or element.tag in markup.UNSEEN_TAGS:
                walk.skip_subtree()
            elif element.tag == "a" and len(best) < MAX_LINKS:
                href = element.get("href", "#")
                url = None if href.startswith("#") else absolute(self.base, href)
                title, is_headline = _link_title(element)
                if url and title and url.partition("#")[0] != self.address:
                    best[url] = max(best.get(url, (False, 0, "")), (is_headline, len(title), title))
        return {Link(title[:300], url): is_headline for url, (is_headline, _, title) in best.items()}

    @property
    def _has_headlines(self) -> bool:
        headlines = sum(self._content_links.values())
        return headlines >= max(2, len(self._content_links) / 8)

    @cached_property
    def _lists_links(self) -> bool:
        links, length = self._content_links, len(self.content_text)
        is_dense = sum(len(link.title) for link in links) >= length / 4
        if length <= WHOLE_PAGE_LENGTH and links and is_dense:
            return True
        # An article that ends in a few teasers is still an article.
        prose = sum(len(line) for line in self.content_text.splitlines() if len(line) > 250)
        is_story = markup.meta_tags(self.root).get("og:type") == "article" and prose > 1000
        if self._has_headlines and not is_story:
            headlines = sum(links.values())
            return length / headlines < (700 if headlines >= 5 or length <= WHOLE_PAGE_LENGTH else 400)
        return len(links) >= 3 and is_dense and prose < length / 3 and not is_story


def _is_chrome(element: Element) -> bool:
    if element.tag in ("nav", "footer", "aside", "dialog") or element.get("role") in _CHROME_ROLES:
        return True
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    return element.tag not in ("html", "body") and _CHROME_NAME.search(names[:500]) is not None


def _advertises_feed(tag: Element) -> bool:
    href, kind = tag.get("href", ""), tag.get("type", "")
    if _FEED_TYPE.search(kind):
        return bool(href) and (
            tag.tag == "a" or bool({"alternate", "feed"} & set(tag.get("rel", "").lower().split()))
        )
    may_be = tag.tag == "a" or tag.get("rel") == "alternate"
    return may_be and _FEED_PATH.search("/" + href.partition("?")[0][-100:]) is not None


def _link_title(link: Element) -> tuple[str, bool]:
    """Returns the link's words, and whether they are a heading."""
    inner = next((child for child in islice(link.iter(), 30) if child.tag in markup.HEADING_TAGS), None)
    if inner is not None:
        return markup.short_text(inner), True
    is_headline = any(box.tag in markup.HEADING_TAGS for box in islice(link.iterancestors(), 2))
    images = (child.get("alt", "") for child in islice(link.iter(), 5) if child.tag == "img")
    title = markup.short_text(link) or link.get("aria-label") or link.get("title") or next(images, "")
    return one_line(title), is_headline


def _main_text(root: Element) -> str:
    if next(islice(root.iter(), MAX_ELEMENTS_TO_EXTRACT, None), None) is not None:
        return ""
    import trafilatura

    html = etree.tostring(root, encoding="unicode", method="html")
    text = trafilatura.extract(html, include_comments=False, fast=True) or ""
    return "\n".join(filter(None, map(str.rstrip, text.splitlines())))
