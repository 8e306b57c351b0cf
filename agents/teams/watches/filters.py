"""changedetection.io's filters in our terms. Each function returns nothing for what has no equal here."""

import re
from functools import lru_cache

from agents.routines.watch.line_patterns import MAX_PATTERN, shape
from agents.web.selection import MAX_LENGTH, NotSelected, check_selector
from workspace.text import fold

_STEP = re.compile(r"(//?)([a-z][\w-]*|\*)((?:\[[^\[\]]+\])*)", re.IGNORECASE)
_TEXT = r"""\s*(?:"([^"\\]*)"|'([^'"\\]*)')\s*"""
_EQUALS = re.compile(rf"\s*@([\w-]+)\s*={_TEXT}")
_CONTAINS = re.compile(rf"\s*contains\(\s*@([\w-]+)\s*,{_TEXT}\)\s*")
_IN_A_FEED = ("rss", "channel", "item", "feed", "entry")
_JQ_PATH = re.compile(r"(?:\.\w+|\.?\[\d*\])+")

_REGEX = re.compile(r"/(.*)/([a-z]*)", re.IGNORECASE)
_PIECE = re.compile(
    r"(?P<any>\.[*+]\??)|(?P<digits>(?:\\d|\[0-9\])(?:\+|\{[1-9]\d?(?:,\d*)?\})?)|(?P<space>\\s\+?)"
    r"|\\(?P<escaped>[^\w*#])|(?P<plain>[^\\.^$*+?{}\[\]()|#])"
)


def selector(filters: list[str]) -> str:
    """Returns one selector for all that the filters name together."""
    if sum(map(len, filters)) > MAX_LENGTH:
        return ""
    parts = [_selector(one.strip()) for one in filters]
    if not all(parts) or (len(parts) > 1 and any(one.startswith("$") or "::" in one for one in parts)):
        return ""
    try:
        check_selector(joined := ", ".join(parts))
    except NotSelected:
        return ""
    return joined


def _selector(rule: str) -> str:
    kind, _, rest = rule.partition(":")
    rest = rest.strip()
    if kind == "json":
        return rest if rest.startswith("$") else f"${'.' * (not rest.startswith('['))}{rest}"
    if kind in ("jq", "jqraw"):
        return "$" + rest.replace(".[", "[").replace("[]", "[*]") if _JQ_PATH.fullmatch(rest) else ""
    if kind in ("xpath", "xpath1"):
        return _css(rest)
    return _css(rule) if rule.startswith("/") else rule


def _css(xpath: str) -> str:
    path, _, attribute = re.sub(r"//?text\(\)$", "", xpath).partition("/@")
    if not path or _STEP.sub("", path):
        return ""
    css = ""
    for axis, tag, predicates in _STEP.findall(path):
        tests = [_test(tag, one, at) for at, one in enumerate(re.findall(r"\[(.*?)\]", predicates))]
        if tag.lower() in _IN_A_FEED or not all(tests):
            return ""
        css += f"{' > ' if axis == '/' else ' '}{tag}{''.join(tests)}"
    return css.lstrip("> ") + (f"::attr({attribute})" if attribute else "")


def _test(tag: str, predicate: str, position: int) -> str:
    if predicate.isdecimal():
        # After another test, a number counts only the elements that passed it.
        return "" if position else f":nth-{'child' if tag == '*' else 'of-type'}({predicate})"
    for pattern, operator in ((_EQUALS, "="), (_CONTAINS, "*=")):
        if found := pattern.fullmatch(predicate):
            return f'[{found[1]}{operator}"{found[2] or found[3] or ""}"]'
    return ""


@lru_cache(maxsize=1024)
def line_patterns(rule: str) -> tuple[str, ...]:
    """Returns the patterns for the lines that hold this text, or that match this /regular expression/."""
    if len(rule) > MAX_PATTERN:
        return ()
    if not (regex := _REGEX.fullmatch(rule)):
        # Our own wildcards can't be written as themselves, and would silence other lines.
        is_plain = "*" not in rule and ("#" not in rule or any(map(str.isalpha, rule)))
        return (f"*{fold(rule)}*",) * is_plain
    patterns = tuple(map(_pattern, regex[1].split("|")))
    return patterns if all(patterns) and set(regex[2]) <= set("im") else ()


def _pattern(regex: str) -> str:
    """Returns the pattern for an expression of text, digits, spaces and `.*`."""
    body = regex.removeprefix("^").removesuffix("$")
    pieces = list(_PIECE.finditer(body))
    if "".join(piece[0] for piece in pieces) != body:
        return ""
    stand_ins = {"any": "*", "digits": "0", "space": " "}
    sample = "".join(stand_ins.get(piece.lastgroup or "", piece[0][-1]) for piece in pieces)
    text = shape(sample) if any(piece["digits"] for piece in pieces) else fold(sample)
    if not text.strip("* "):
        return ""
    return re.sub(r"\*+", "*", f"{'*' * (regex[0] != '^')}{text}{'*' * (regex[-1] != '$')}")
