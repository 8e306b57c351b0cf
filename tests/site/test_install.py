"""Each way of installing gives a Tholos that works. All start from the last commit."""

import re
import subprocess
import sys

import pytest
import requests

from tests.process import ROOT, running, tholos

pytestmark = pytest.mark.install

UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.fixture
def clone(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


def check_serves(command, folder):
    with (
        running(home=folder / "home", command=command, cwd=folder, seconds=600) as server,
        requests.Session() as browser,
    ):
        browser.get(server.link)
        page, admin = browser.get(f"{server.url}/settings/"), browser.get(f"{server.url}/admin/")
        assert (page.status_code, admin.status_code) == (200, 200)
        assert "Back to the app" in admin.text
        assets = set(re.findall(r'"(/static/[^"#]+)', page.text + admin.text))
        assert {"/static/tholos/tholos.css", "/static/django_htmx/htmx-2.min.js"} <= assets
        assert {browser.get(server.url + asset).status_code for asset in assets} == {200}


def check_tool(source, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    install = [*UV, "tool", "install", "--python", sys.executable]
    result = tholos(source, command=install, home=folder / "home", env=places, cwd=folder, timeout=600)
    assert result.returncode == 0, result.stderr
    check_serves([str(folder / "bin" / "tholos")], folder)


def test_uv_installs_a_wheel(tmp_path, clone):
    subprocess.run([*UV, "build", "--python", sys.executable, "--out-dir", tmp_path, clone], check=True)
    [wheel] = tmp_path.glob("*.whl")
    check_tool(wheel, tmp_path)


def test_uv_installs_from_git(tmp_path, clone):
    check_tool(f"git+{clone.as_uri()}", tmp_path)


def test_the_launcher_installs_once_and_starts(tmp_path, clone):
    launcher = [sys.executable, str(clone / "run.py")]
    check_serves(launcher, tmp_path)

    again = tholos("login", command=launcher, home=tmp_path / "home")
    assert (again.returncode, again.stderr) == (0, "")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=clone) == b""
