import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from agents.llm import downloads
from agents.llm.errors import ModelError, Unavailable
from agents.llm.gguf import choose_file, hub_model

REPO = "someone/model-GGUF"
HALF = 50_000


def wait_for_half():
    deadline = time.monotonic() + 20
    while (download := downloads.status(REPO)).received < HALF and time.monotonic() < deadline:
        time.sleep(0.01)
    return download


def test_a_repository_is_downloaded_once_and_the_token_stays_with_the_hub(hub, monkeypatch):
    monkeypatch.setattr(downloads, "_FIRST_NEWS_SECONDS", 120)
    assert downloads.status(REPO).state == "absent"
    path = downloads.local_file(REPO)
    hub.status = 500

    assert downloads.local_file(REPO) == path
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (hub.content, 0o600)
    assert set(hub.resolved) == {f"/{REPO}/resolve/main/model-Q4_K_M.gguf"}
    assert hub.cdn_keys == [None]


def test_a_download_is_seen_by_other_processes_and_resumes_after_a_kill(hub, home):
    hub.stop_at = HALF
    hub.hang_up.clear()
    env = {**os.environ, "THOLOS_HOME": str(home), "DJANGO_SETTINGS_MODULE": "tholos_site.settings"}
    code = f"from agents.llm import downloads; downloads.fetch({REPO!r})"
    with subprocess.Popen([sys.executable, "-c", code], env=env) as process:
        try:
            assert wait_for_half().state == "running"
            with pytest.raises(Unavailable, match=r"still downloading \(50%\)"):
                downloads.local_file(REPO)
        finally:
            process.kill()

    download = downloads.status(REPO)
    assert (download.state, download.error) == ("failed", "The download was interrupted.")
    hub.stop_at = None
    assert downloads.fetch(REPO).read_bytes() == hub.content
    assert hub.ranges == [None, f"bytes={HALF}-"]


@pytest.mark.parametrize("change", [{}, {"honours_range": False}, {"content": b"GGUF, a new version" * 9000}])
def test_a_broken_download_ends_whole_when_retried(hub, change):
    hub.stop_at = HALF
    with pytest.raises(Unavailable, match="broke off"):
        downloads.local_file(REPO)
    vars(hub).update(stop_at=None, **change)

    path = downloads.local_file(REPO)
    assert path.read_bytes() == hub.content
    assert not list(path.parent.glob("*.part"))


@pytest.mark.parametrize(
    ("fault", "kind", "reason"),
    [
        ({"status": 403}, ModelError, "refused access"),
        ({"status": 404}, ModelError, "no such repository"),
        ({"status": 503}, Unavailable, "hub is unavailable"),
        ({"files": ["model.safetensors"]}, ModelError, "no model in a single GGUF"),
        ({"checksum": "0" * 64}, Unavailable, "damaged"),
        ({"content": b"<html>"}, ModelError, "not a GGUF"),
    ],
)
def test_a_failure_says_why_and_keeps_nothing(hub, fault, kind, reason):
    vars(hub).update(fault)
    with pytest.raises(ModelError, match=reason) as raised:
        downloads.local_file(REPO)
    assert raised.type is kind
    download = downloads.status(REPO)
    assert (download.state, download.error, download.received) == ("failed", str(raised.value), 0)


def test_a_download_that_cannot_fit_does_not_begin(hub, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10))
    with pytest.raises(ModelError, match="the disk has"):
        downloads.fetch(REPO)
    assert hub.ranges == []


@pytest.mark.parametrize(
    ("gguf", "files", "chosen"),
    [
        (
            "a/b",
            ["mmproj-Q4_K_M.gguf", "m-IQ4_K_M.gguf", "m.f16.gguf", "model.q4_k_m.gguf"],
            "model.q4_k_m.gguf",
        ),
        ("a/b:q8_0", ["m-Q4_K_M.gguf", "m-Q8_0.gguf"], "m-Q8_0.gguf"),
        ("a/b", ["README.md", "only.gguf"], "only.gguf"),
    ],
)
def test_the_file_that_a_repository_means(gguf, files, chosen):
    assert choose_file(hub_model(gguf), files) == chosen


@pytest.mark.parametrize(("gguf", "files"), [("a/b", ["x.gguf", "y.gguf"]), ("a/b:Q8_0", ["x.gguf"])])
def test_no_file_is_guessed(gguf, files):
    with pytest.raises(ModelError, match=r"Name one, like a/b/x\.gguf"):
        choose_file(hub_model(gguf), files)
