"""Reading the file: a backup's archive, its one older JSON file, or a list of addresses."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, Any

from agents.routines.addresses import addresses_on
from agents.teams.loading import naming
from agents.teams.team_file import parse_json
from agents.teams.watches import changedetection
from agents.teams.watches.changedetection import mapping
from agents.teams.watches.watch import MAX_TEXT, Watch, check_count
from workspace.errors import Refused
from workspace.text import one_line, shorten

MB = 1_000_000
MAX_ARCHIVE = 2_000 * MB
MAX_READ = 30 * MB
"""Of settings, of a list, and of an archive's table of contents. Snapshots and pictures are never read."""
MAX_LINE = 5_000
DAMAGED = "The archive is damaged or incomplete. Download the backup again."
_OLD, _NEW = "url-watches.json", "changedetection.json"
_WATCH, _TAG, _RESTOCK = "watch.json", "tag.json", "restock_diff.json"
_TAG_IDS = re.compile(r"\[(?:'[\w-]{36}'(?:, )?)*\]$|\{\}$")  # As in a backup's url-list-with-tags.txt.
_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(?<!\S)[^\s.]+\.\w\S*")


class _Archive(io.BufferedReader):
    """Refuses to read much at once, which is how `zipfile` takes in a table of contents."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_READ:
            raise Refused("The archive holds too many files. Clear the watches' history, and back up again.")
        return super().read(size)


def watches_in(file: IO[bytes], *, prices: bool = False) -> list[Watch]:
    """Returns the file's watches, usable or not. With `prices`, a list's addresses are products."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if file.read(4).startswith((b"PK\3\4", b"PK\5\6")):
        if size > MAX_ARCHIVE:
            raise Refused(f"An archive may be {MAX_ARCHIVE // MB:,} MB at most.")
        watches = _backup(_settings_in(file))
    elif size > MAX_READ:
        raise Refused(f"Anything but a backup's archive may be {MAX_READ // MB} MB at most.")
    else:
        file.seek(0)
        watches = _in_text(file.read(), prices)
    if not any(watch.url for watch in watches):
        raise Refused(
            "There is no web address to watch in it. Give a changedetection.io backup, as the .zip that it "
            "made, or a text file with an address on each line."
        )
    return watches


def _settings_in(file: IO[bytes]) -> dict[PurePosixPath, Any]:
    try:
        with _Archive(file) as limited, zipfile.ZipFile(limited) as archive:  # type: ignore[arg-type]
            names = (_OLD, _NEW, _WATCH, _TAG, _RESTOCK)
            members = [one for one in archive.infolist() if one.filename.rpartition("/")[2] in names]
            # An upgrade leaves the old file behind, with watches that may since have been deleted.
            if any(one.filename.endswith((_NEW, _WATCH)) for one in members):
                members = [one for one in members if not one.filename.endswith(_OLD)]
            check_count(max(sum(one.filename.endswith(name) for one in members) for name in names))
            if sum(one.file_size for one in members) > MAX_READ:
                raise Refused(f"Its settings unpack to more than {MAX_READ // MB} MB.")
            return {PurePosixPath(one.filename): _unpacked(archive, one) for one in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
        raise Refused(DAMAGED) from error


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    # Other methods can't be stopped at a size.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("The archive has a password, or was packed anew. Give the backup as it was made.")
    with archive.open(member) as packed, naming(shorten(member.filename, 100)):
        if not isinstance(settings := parse_json(packed.read(member.file_size)), dict):
            raise Refused("It holds no settings, so the backup is damaged.")
        return settings


def _backup(files: dict[PurePosixPath, Any]) -> list[Watch]:
    def by_folder(name: str) -> dict[str, Any]:
        return {path.parent.name: settings for path, settings in files.items() if path.name == name}

    main = mapping(next((one for path, one in files.items() if path.name in (_OLD, _NEW)), {}))
    return changedetection.watches_of(main, by_folder(_WATCH), by_folder(_TAG), by_folder(_RESTOCK))


def _in_text(content: bytes, prices: bool) -> list[Watch]:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise Refused("It is neither a .zip nor UTF-8 text. Save a list as UTF-8.") from None
    if text.lstrip().startswith("{"):
        return _backup({PurePosixPath(_OLD): parse_json(content)})
    watches: list[Watch] = []
    lines = list(io.StringIO(text, newline=None))
    for number, line in enumerate(_from_csv(lines) or lines, 1):
        if (line := line.strip()) and not line.startswith("#"):
            watches += _on_line(number, line, prices)
            check_count(len(watches))
    return watches


def _from_csv(lines: list[str]) -> list[str]:
    """Returns a spreadsheet's lines with their cells set apart, or none: an address may hold a comma."""
    filled = [line for line in lines if _ADDRESS.search(line)]
    if len(filled) < 2 or max(map(len, lines)) > MAX_LINE:
        return []
    for mark in ",;":
        rows = [next(csv.reader([line], delimiter=mark)) for line in filled]
        cells = [cell.strip() for row in rows for cell in row]
        others = [cell for cell in cells if not _ADDRESS.fullmatch(cell)]
        if (
            len({len(row) for row in rows}) == 1
            and len(cells) - len(others) == len(rows)
            and any(re.search(r"[^\W\d]", cell) for cell in others)
            and not any(re.search(r"[/=]|\.\w+$", cell) for cell in others)
        ):
            return [" , ".join(next(csv.reader([line], delimiter=mark), [])) for line in lines]
    return []


def _on_line(number: int, line: str, prices: bool) -> Iterator[Watch]:
    """Yields the watches of a line like `Name https://example.com tag, other tag`."""
    if changedetection.is_template(line):
        yield Watch(f"Line {number}", left_out=[changedetection.TEMPLATE])
        return
    if len(line) > MAX_LINE or not (urls := addresses_on(line) or addresses_on(line.split()[0])):
        yield Watch(f"Line {number}", left_out=[changedetection.NO_ADDRESS])
        return
    address = _ADDRESS if _ADDRESS.search(line) else _BARE_ADDRESS
    before, *between = address.split(_TAG_IDS.sub("", line), maxsplit=len(urls))
    words = (
        one_line(part).strip(' -–—*•|:;,#"[]<').removesuffix("](")
        for part in [before, *"".join(between[-1:]).split(",")]
    )
    name, *tags = (shorten(word, MAX_TEXT) if any(map(str.isalpha, word)) else "" for word in words)
    for url in urls:
        watch = Watch(shorten(url, 200), url, name, tags=list(filter(None, tags)), is_price=prices)
        if changedetection.LOGIN.search(line):
            watch.left_out.append(changedetection.PASSWORD)
        if prices:
            watch.on_price, watch.on_stock = "any", "restock"
        yield watch
