"""The text by which a page is watched for changes: a line for each block, with its links' targets."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from lxml import etree

from agents.web import markup
from agents.web.errors import Failure, FetchError
from agents.web.html_page import HtmlPage
from agents.web.markup import Element
from agents.web.page import Kind, Page
from workspace.text import one_line, storable

LEFT_OUT = "menus, the site's header and footer, cookie banners, advertisements and pictures"
MAX_LENGTH = 12_000_000
MAX_LINE = 1_000

_FRAME_ROLES = {"navigation": "nav", "search": "nav", "banner": "header", "contentinfo": "footer"}
_NOISE_NAME = re.compile(
    r"(?:^| )(?:cookie[-_]?(?:banner|notice|consent|bar|law)\S*|consent\S*|onetrust\S*"
    r"|ad[-_](?:slot|banner|unit)|adsbygoogle|sponsored)(?: |$)"
)
_AD_NAME = re.compile(r"(?:^| )(?:ads?|ad[-_](?:box|container)|advert(?:s|isement|ising)?)(?: |$)")
_MENU_NAME = re.compile(
    r"(?:^| )(?:(?:site|main|top)[-_])?(?:nav|navbar|menu|breadcrumbs?|pagination)(?: |$)"
)
_FOOTER_NAME = re.compile(r"(?:^| )(?:site[-_])?footer(?: |$)")
# Parameters that change from visit to visit, and lead to the same place.
_PASSING = re.compile(
    r"(?:utm|mc|pk|x-amz|x-goog)[_-].*|[a-z]{1,4}clid|_(?:ga|gl|t|wpnonce)?|ref|cb|ts|t|r(?:a?nd(?:om)?)|n?o?cache\w*"
    r"|time(?:stamp)?|\w*sess(?:ion)?_?id|sid|session|\w*token|csrf|nonce|sig(?:nature)?|expires|key-pair-id|policy",
    re.I,
)
_STRUCK_TAGS = ("del", "s", "strike")
_BREAKS = (re.compile(r"(?<=[.!?;]) |(?<=[。！？])"), re.compile(r"(?<=,)(?!\d)"))


def content_of(page: Page) -> str:
    if isinstance(page, HtmlPage):
        return as_text(html_lines(page.root, frame=frame_of(page.root)))
    if page.kind is Kind.JSON:
        return as_text(json_lines(json.loads(page.text)))
    entries = (line for item in page.items for line in (f"{item.title} <{_target(item.url)}>", item.summary))
    return as_text(entries if page.items else page.text.splitlines())


def as_text(lines: Iterable[str]) -> str:
    """Returns the lines that aren't blank, with long ones broken where they would break another day too."""
    kept, length = [], 0
    for line in filter(None, map(one_line, lines)):
        kept += [line] if len(line) <= MAX_LINE else _broken(line, _BREAKS)
        if (length := length + len(line)) > MAX_LENGTH:
            raise FetchError(Failure.TOO_LARGE, "the page has too much text to compare. Select a part of it")
    return storable("\n".join(kept))


def _broken(line: str, breaks: tuple[re.Pattern[str], ...]) -> list[str]:
    if len(line) <= MAX_LINE or not breaks:
        return [line[at : at + MAX_LINE] for at in range(0, len(line), MAX_LINE)]
    return [piece for part in breaks[0].split(line) for piece in _broken(part.strip(), breaks[1:])]


def json_lines(value: object, path: str = "") -> Iterator[str]:
    """Yields each value after its path. A list's entries have no number, so that a new one moves no other."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, list) and value:
            pending += [(f"{path}[]", entry) for entry in reversed(value)]
        elif isinstance(value, dict) and value:
            fields = dict(sorted(value.items()))
            # An entry's own fields stay together, so that a change says whose it is.
            own = {k: v for k, v in fields.items() if path.endswith("[]") and not isinstance(v, list | dict)}
            if own:
                yield f"{path}: {json.dumps(own, ensure_ascii=False)}"
            pending += [
                (f"{path}.{k}".removeprefix("."), v) for k, v in reversed(fields.items()) if k not in own
            ]
        else:
            yield f"{path}: {json.dumps(value, ensure_ascii=False)}".removeprefix(": ")


def frame_of(root: Element) -> set[Element]:
    """Returns the outermost elements that are not compared."""
    spine = {box for core in islice(root.iter("main", "h1"), 20) for box in (core, *core.iterancestors())}
    found = set()
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        if element not in spine and element.tag not in ("html", "body") and _is_frame(element):
            found.add(element)
            walk.skip_subtree()
    return found


def _is_frame(element: Element) -> bool:
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()[:500]
    tag = _FRAME_ROLES.get(element.get("role", ""), element.tag)
    if tag == "nav" or (len(names) > 1 and _NOISE_NAME.search(names)):
        return True
    if len(names) > 1 and _AD_NAME.search(names):
        return not _is_classified(element)
    is_menu = len(names) > 1 and _MENU_NAME.search(names)
    if not (is_menu or tag in ("header", "footer") or _FOOTER_NAME.search(names)):
        return False
    if next(element.iterancestors("main", "article", "section", "aside", "li"), None) is not None:
        return False
    # A restaurant's menu is no list of links.
    linked = sum(len(markup.short_text(link)) for link in islice(element.iter("a"), 100))
    return not is_menu or 2 * linked >= len(markup.short_text(element))


def _is_classified(ad: Element) -> bool:
    """Says whether an ad is the site's own content: an entry of a list, or a link to one of its pages."""
    own = (link for link in islice(ad.iter("a"), 20) if "//" not in link.get("href", "//"))
    is_entry = any(one.tag in ("li", "article", "tr") for one in islice(ad.iter(), 3))
    return is_entry or any(map(markup.short_text, own))


def html_lines(root: Element, frame: Iterable[Element] = ()) -> list[str]:
    pieces, left_out, verbatim = [], set(frame), 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag = element.tag
        is_unseen = element is not root and (tag in markup.UNSEEN_TAGS or element in left_out)
        if tag == "pre":
            verbatim += 1 if event == "start" else -1
        pieces.append("\0" if tag in markup.BLOCK_TAGS else " " if tag in ("td", "th") else "")
        if event == "start":
            text = "" if is_unseen else element.text
            if is_unseen:
                walk.skip_subtree()
        else:
            if tag == "a" and not is_unseen and (target := _target(element.get("href", ""))):
                pieces.append(f" <{target}>")
            if tag in _STRUCK_TAGS and not is_unseen and markup.short_text(element):
                pieces.append(" (struck out)")
            text = "" if element is root else element.tail
        pieces.append((text or "").replace("\n", "\0") if verbatim else text or "")
    return "".join(pieces).split("\0")


def _target(href: str) -> str:
    """Returns where a link leads, as it is written, less what differs from one visit to the next."""
    path, _, query = href.strip().partition("#")[0].partition("?")
    if path.lower().startswith(("javascript:", "data:", "/cdn-cgi/")):
        return ""
    kept = "&".join(pair for pair in query.split("&") if not _PASSING.fullmatch(pair.partition("=")[0]))
    return re.split("(?i);jsessionid=", path)[0] + (f"?{kept}" if kept else "")
