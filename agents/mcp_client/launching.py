"""A server's command, variables and address, from how people type them to how they are used."""

import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from agents.llm.addresses import is_nearby
from workspace.errors import Refused

SECRET_NAME = re.compile(r".*(?:KEY|TOKEN|SECRET|PASSWORD)", re.IGNORECASE)
_VARIABLE = re.compile(r"(?:export +)?([A-Za-z_][A-Za-z0-9_]*) *(?:= *([^\0]*))?")
_QUOTED = re.compile(r"""(["'])(.*)\1""")


def words_of(command: str) -> list[str]:
    """Returns the program and its arguments, with `~` written out."""
    if command.lstrip().startswith(("{", '"command"')):
        raise Refused("That is another client's JSON. Write its command and its args on one line.")
    try:
        words = shlex.split(command.replace("\\\n", " "), posix=os.name != "nt")
    except ValueError:
        raise Refused("The command has a quotation mark that isn't closed.") from None
    if not words or "\0" in command:
        raise Refused("That is not a command.")
    if (first := _VARIABLE.fullmatch(words[0])) and first[2] is not None:
        raise Refused(f"Put {first[1]} among the variables, not in the command.")
    if shells := {"|", "&&", "||", ">", ";"}.intersection(words):
        raise Refused(f"The command runs with no shell, so {min(shells)} means nothing in it.")
    words = list(map(_unquoted, words)) if os.name == "nt" else words
    return [str(Path.home()) + word[1:] if re.match(r"~(?:[/\\]|$)", word) else word for word in words]


def program_of(command: str) -> list[str]:
    """Returns the command's words, with the program's whole path, or refuses if there is no such program."""
    name, *arguments = words_of(command)
    if not (program := shutil.which(Path.home() / name if Path(name).name != name else name)):
        raise Refused(f"There is no program called {name}. Install it, or give its whole path.")
    return [str(program), *arguments]


def variables_in(text: str) -> dict[str, str | None]:
    """Returns the variables on the lines of a text, with None for those that are only named."""
    variables = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if found := _VARIABLE.fullmatch(line):
            variables[found[1]] = found[2] and _unquoted(found[2])
        elif line:
            # The line may be a secret, so it isn't repeated.
            raise Refused(f"Line {number} is no variable. Write each as NAME=value, one to a line.")
    return variables


def url_from(typed: str) -> str:
    """Returns an address with its scheme."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    if not host or parts.scheme not in ("", "http", "https") or re.search(r"[^!-~]", typed):
        raise Refused("That is not a server's address. Write it like https://example.com/mcp.")
    if "@" in parts.netloc or re.search(r"(?:key|token|secret|password)=", parts.query, re.IGNORECASE):
        raise Refused(
            "A server's address is shown on pages, so it can't hold a secret. Give that as a token."
        )
    scheme = parts.scheme or ("http" if is_nearby(host) and port != 443 else "https")
    return parts._replace(scheme=scheme, fragment="").geturl()


def is_remote(url: str) -> bool:
    return not is_nearby(urlsplit(url).hostname or "")


def _unquoted(word: str) -> str:
    return found[2] if (found := _QUOTED.fullmatch(word)) else word
