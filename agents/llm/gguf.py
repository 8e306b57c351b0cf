"""What the built-in engine serves: a GGUF file on this computer, or one in a hub repository."""

import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from agents.llm.errors import ModelError

_HUB_PREFIX = re.compile(r"(https?://)?(hf\.co|huggingface\.co)/|hf://", re.IGNORECASE)
_PAGE_PARTS = re.compile(r"/(blob|resolve|tree)/main(?=/|$)|\?.*")
_NAME = r"\w[\w.+-]*"
_HUB = re.compile(
    rf"({_NAME}/{_NAME})(?::({_NAME})|/((?:{_NAME}/)*{_NAME}\.(?:gguf|onnx|safetensors|json)))?", re.ASCII
)
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
USUAL_QUANTISATION = "Q4_K_M"

# The types of a header's values, by their codes in the GGUF specification.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_MAX_ENTRIES, _MAX_KEY_BYTES, _MAX_VOCABULARY = 1000, 65_535, 2**20


@dataclass(frozen=True)
class HubModel:
    """A model on the hub, written `owner/name`, `owner/name:QUANTISATION` or `owner/name/FILE.gguf`."""

    repository: str
    quantisation: str | None
    file: str | None

    @property
    def suffix(self) -> str:
        """Returns the ending of its file: an embedding model's are no GGUFs."""
        return Path(self.file).suffix if self.file else ".gguf"


def hub_model(gguf: str) -> HubModel | None:
    """Returns the hub model that `gguf` names, or None for a file, whose stored path is always absolute."""
    match = _HUB.fullmatch(gguf)
    return HubModel(*match.groups()) if match and not match[1].lower().endswith(".gguf") else None


def gguf_from(typed: str) -> str:
    """Returns a checked absolute path or a hub model, from a path, a repository's name or its address."""
    typed = typed.strip().strip("\"'")
    prefix = _HUB_PREFIX.match(typed)
    name = (_PAGE_PARTS.sub("", typed[prefix.end() :]) if prefix else typed).rstrip("/")
    try:
        # Not resolved: a link's name says more than that of the blob behind it.
        path = Path(typed).expanduser().absolute()
        model = hub_model(name)
        if (
            model
            and model.suffix == ".gguf"
            and (prefix or not (path.parent if model.file else path).exists())
        ):
            return name
    except (OSError, RuntimeError):
        raise ModelError(f"{typed[:200]} is neither a file nor a hub repository.") from None
    check_file(path)
    return str(path)


def check_file(path: Path) -> None:
    try:
        if not path.is_file():
            raise ModelError(f"There is no file {path}. Give a GGUF file, or a hub repository as owner/name.")
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ModelError(f"{path} is not a GGUF file.")
    except OSError as error:
        raise ModelError(f"{path} can't be read: {error.strerror}.") from None


def choose_file(model: HubModel, files: list[str]) -> str:
    """Returns the one file of a repository that `model` means."""
    whole = [f for f in sorted(files) if f.lower().endswith(".gguf") and not _SHARD.search(f)]
    models = [f for f in whole if "mmproj" not in f.lower()]
    if not models:
        raise ModelError(f"{model.repository} has no model in a single GGUF file.")
    wanted = model.quantisation or USUAL_QUANTISATION
    named = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])", re.IGNORECASE)
    if matching := [f for f in models if named.search(f)]:
        return min(matching, key=len)
    if len(models) == 1 and not model.quantisation:
        return models[0]
    raise ModelError(
        f"{model.repository} has no {wanted} file. Name one, like {model.repository}/{models[0]}."
    )


def trained_context(path: Path) -> int | None:
    """Returns the context size in the file's header, beyond which llama.cpp won't go, or None."""
    # What is wrong with a damaged file is for the engine to say.
    with suppress(OSError, OverflowError, KeyError, ValueError, struct.error), path.open("rb") as file:
        _magic, _version, _tensors, entries = _read(file, "4sIQQ")
        for _ in range(min(entries, _MAX_ENTRIES)):
            key = file.read(min(_read(file, "Q")[0], _MAX_KEY_BYTES))
            (kind,) = _read(file, "I")
            if key.endswith(b".context_length"):
                return int(_read(file, _NUMBERS[kind])[0]) or None
            _skip(file, kind)
    return None


def _read(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def _skip(file: BinaryIO, kind: int) -> None:
    kind, count = _read(file, "IQ") if kind == _ARRAY else (kind, 1)
    if kind != _STRING:
        file.seek(count * struct.calcsize(_NUMBERS[kind]), os.SEEK_CUR)
        return
    for _ in range(min(count, _MAX_VOCABULARY)):
        file.seek(_read(file, "Q")[0], os.SEEK_CUR)
