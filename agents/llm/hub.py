"""Talks to the Hugging Face hub, under the library's own settings such as HF_TOKEN and HF_ENDPOINT."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, get_session, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from agents.llm.errors import ModelError, Unavailable
from agents.llm.gguf import HubModel, check_file, choose_file

SILENCE_SECONDS = 30
# Or the library tells the hub what else is installed and running here.
constants.HF_HUB_DISABLE_TELEMETRY = True


@dataclass(frozen=True)
class RemoteFile:
    repository: str
    url: str
    size: int
    etag: str
    """For a large file, its SHA-256."""


def find(model: HubModel) -> RemoteFile:
    with _explained(model.repository):
        name = model.file or choose_file(model, _files_of(model.repository))
        url = hf_hub_url(model.repository, name)
        metadata = get_hf_file_metadata(url, timeout=SILENCE_SECONDS)
    if not metadata.size:
        raise ModelError(f"The hub doesn't say how large {name} is. Is a proxy in the way?")
    return RemoteFile(model.repository, url, metadata.size, metadata.etag or "")


def _files_of(repository: str) -> list[str]:
    # `list_repo_files` takes no timeout, and would wait for ever on a connection that has gone quiet.
    return [file.rfilename for file in HfApi().model_info(repository, timeout=SILENCE_SECONDS).siblings or []]


def download(remote: RemoteFile, folder: Path) -> Path:
    """Completes and checks the partial file in `folder`, and returns its path.

    The library's own download would start from nothing after a restart, and leave the old part behind.
    """
    part = folder / f"{hashlib.sha256(remote.etag.encode()).hexdigest()[:16]}.part"
    with _explained(remote.repository):
        for other in set(folder.glob("*.part")) - {part}:
            other.unlink()
        part.touch(mode=0o600)
        missing, free = remote.size - part.stat().st_size, shutil.disk_usage(folder).free
        if missing > free:
            raise ModelError(
                f"The download needs {missing / 1e9:.2f} GB, and the disk has {free / 1e9:.2f} GB free."
            )
        if missing > 0:
            _append_rest(remote, part)
        if part.stat().st_size < remote.size:
            raise Unavailable("The connection to the hub broke off.")
        try:
            _verify(remote, part)
        except ModelError:
            part.unlink()
            raise
    return part


def _append_rest(remote: RemoteFile, part: Path) -> None:
    headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
    if have := part.stat().st_size:
        headers["Range"] = f"bytes={have}-"
    # httpx leaves the token behind when a redirect leads to another host.
    with get_session().stream(
        "GET", remote.url, headers=headers, follow_redirects=True, timeout=SILENCE_SECONDS
    ) as response:
        response.raise_for_status()
        with part.open("ab" if response.status_code == 206 else "wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                file.flush()  # The file's size is the progress that other processes see.
                if file.tell() > remote.size:
                    return


def _verify(remote: RemoteFile, part: Path) -> None:
    with part.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    has_checksum = re.fullmatch(r"[0-9a-f]{64}", remote.etag)
    if part.stat().st_size != remote.size or (has_checksum and digest != remote.etag):
        raise Unavailable("The download arrived damaged, and was thrown away.")
    if remote.url.endswith(".gguf"):
        check_file(part)


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    """Rewords the block's errors, since the library's run to several lines and quote signed addresses."""
    try:
        yield
    except (HfHubHTTPError, httpx2.HTTPStatusError) as error:
        status = error.response.status_code
        if status in (408, 429) or status >= 500:
            raise Unavailable(f"The hub is unavailable (HTTP {status}).") from None
        if status in (401, 403):
            raise ModelError(
                f"The hub refused access to {repository} (HTTP {status}). Check the name; "
                "a private or gated repository needs HF_TOKEN set."
            ) from None
        raise ModelError(f"The hub has no such repository or file: {repository} (HTTP {status}).") from None
    except OfflineModeIsEnabled:
        raise ModelError("Downloads are turned off by HF_HUB_OFFLINE.") from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise Unavailable("The hub can't be reached. Is this computer online?") from None
    except httpx2.HTTPError:
        raise Unavailable("The connection to the hub broke off.") from None
    except OSError as error:
        raise ModelError(f"The download can't be saved: {error.strerror}.") from None
