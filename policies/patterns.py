"""The patterns of rules and scopes: `*` is any text, `?` any one character, and `\\` makes either literal."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

import idna

from workspace.text import fold, name_key

_PIECE = re.compile(r"\\[*?\\]|.", re.DOTALL)
_ADDRESS = re.compile(r"(?:[a-z*]+://)?(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)", re.DOTALL | re.IGNORECASE)
_PORT = re.compile(r"^(?:\[(.*)\]|([^:]*))(?::[\d*]*)?$")


@dataclass(frozen=True)
class Pattern:
    glob: str
    literals: int
    exact: bool

    def matches(self, target: str) -> bool:
        return fnmatchcase(target, self.glob)


NOTHING = Pattern("\n", 0, False)  # No target holds a line break.


def escape(target: str) -> str:
    """Returns the pattern that matches only this target."""
    return re.sub(r"[*?\\]", r"\\\g<0>", target)


def _compile(text: str) -> Pattern:
    pieces = _PIECE.findall(text)
    wildcards = sum(piece in ("*", "?") for piece in pieces)
    glob = "".join(f"[{piece[-1]}]" if piece in ("[", "\\*", "\\?") else piece[-1] for piece in pieces)
    return Pattern(glob, len(pieces) - wildcards, not wildcards)


@lru_cache(maxsize=4096)
def name_pattern(text: str) -> Pattern:
    """Compiles a pattern for the keys of tables, notes and members."""
    return _compile(name_key(text))


@lru_cache(maxsize=4096)
def host_pattern(text: str) -> Pattern:
    """Compiles a pattern for hosts, from a host or an address as people type them."""
    host = _PORT.sub(lambda found: found[1] or found[2] or "", split_address(text)[0])
    return _compile(".".join(map(_ascii_label, re.split("[.。．｡]", host))).rstrip("."))


def split_address(text: str) -> tuple[str, str]:
    """Returns the host, with any port, and the path of a typed address."""
    parts = _ADDRESS.fullmatch(text.strip())
    assert parts, "every part of the pattern is optional"
    return parts["host"], parts["path"]


def _ascii_label(label: str) -> str:
    try:
        return idna.encode(label, uts46=True).decode()
    except UnicodeError:
        return fold(label)
