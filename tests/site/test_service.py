"""Against stand-ins for systemctl, loginctl and launchctl. PATH holds nothing else."""

import json
import os
import plistlib
import shutil
import socket
import subprocess
import sys
from io import StringIO
from types import SimpleNamespace

import pytest
import requests
from django.core.management import CommandError, call_command

from agents.models import ApiKey
from tests.process import running, tholos
from tholos_site import serving
from tholos_site.service import managers

pytestmark = pytest.mark.django_db

STAND_IN = """#!/bin/sh
call="${0##*/} $*"
echo "$call" >> "$CALLS"
case "$call" in "launchctl print"*) exit 113;; *"${FAILING:-nothing}"*) echo "No bus." >&2; exit 1;; esac
"""
AWKWARD = 'my "data" 100%h $HOME \\n;ü'


@pytest.fixture
def account(tmp_path, monkeypatch):
    programs, calls = tmp_path / "bin", tmp_path / "calls"
    programs.mkdir()
    for name in ("systemctl", "loginctl", "launchctl"):
        (programs / name).write_text(STAND_IN)
        (programs / name).chmod(0o700)
    real_path = os.environ["PATH"]
    for name, value in {"PATH": programs, "HOME": tmp_path, "CALLS": calls}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(managers, "sys", SimpleNamespace(platform="linux"))

    def take_calls():
        made = calls.read_text().splitlines()
        calls.write_text("")
        return made

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    unit = tmp_path / ".config/systemd/user/tholos.service"
    return SimpleNamespace(unit=unit, calls=take_calls, port=port, programs=programs, real_path=real_path)


def service(*arguments):
    output = StringIO()
    call_command("service", *map(str, arguments), stdout=output)
    return output.getvalue()


def test_a_unit_is_installed_replaced_and_removed(account, monkeypatch):
    ApiKey.objects.bulk_create(ApiKey(name=name, env_var=name) for name in ("SET_KEY", "UNSET_KEY"))
    for name in ("SET_KEY", "THOLOS_FETCH_ALLOW", "UNRELATED"):
        monkeypatch.setenv(name, "a%b")
    said = service("install", "--port", account.port)
    assert "before you log in" in said and "UNSET_KEY, which isn't set" in said and "a%b" not in said
    start = [
        "systemctl --user daemon-reload",
        "systemctl --user enable --now tholos.service",
        "loginctl --no-ask-password enable-linger",
    ]
    assert account.calls() == start
    lines = [line for line in account.unit.read_text().splitlines() if "a%" in line]
    assert lines == ['Environment="SET_KEY=a%%b"', 'Environment="THOLOS_FETCH_ALLOW=a%%b"']
    assert account.unit.stat().st_mode & 0o077 == 0

    monkeypatch.setenv("FAILING", "linger")
    assert "sudo loginctl enable-linger" in service("install", "--port", account.port)
    stop = ["systemctl --user disable --now tholos.service"]
    assert account.calls() == stop + start

    assert "Removed" in service("uninstall")
    assert "no service" in service("uninstall")
    assert (account.calls(), account.unit.exists()) == (stop, False)


def test_a_launchd_agent_is_installed_and_removed(account, tmp_path, settings):
    managers.sys.platform = "darwin"
    file, domain = tmp_path / "Library/LaunchAgents/local.tholos.plist", f"gui/{os.getuid()}"
    service("install", "--port", account.port)
    agent = plistlib.loads(file.read_bytes())
    assert (agent["ProgramArguments"][0], agent["RunAtLoad"]) == (sys.executable, True)
    assert agent["EnvironmentVariables"]["THOLOS_HOME"] == str(settings.THOLOS_HOME)
    assert account.calls()[-1] == f"launchctl bootstrap {domain} {file}"

    service("uninstall")
    assert (account.calls()[0], file.exists()) == (f"launchctl bootout {domain}/local.tholos", False)


def test_a_refusal_leaves_things_as_they_were(account, monkeypatch):
    monkeypatch.setenv("FAILING", "systemctl")
    with pytest.raises(CommandError, match="daemon-reload` failed: No bus"):
        service("install", "--port", account.port)
    assert not account.unit.exists()

    monkeypatch.delenv("FAILING")
    service("install", "--port", account.port)
    before = account.unit.read_text()
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="already in use"):
        service("install", "--port", taken.getsockname()[1])
    assert account.unit.read_text() == before
    assert "enable --now" in account.calls()[-2]

    (account.programs / "systemctl").unlink()
    with pytest.raises(CommandError, match="needs systemd or macOS"):
        service("install")


def test_it_waits_for_a_server_that_runs_in_a_terminal(account):
    with serving.claim_folder(), socket.create_server(("127.0.0.1", account.port)):
        assert "the service takes over" in service("install", "--port", account.port)


@pytest.mark.install
def test_systemd_accepts_the_unit_and_reads_back_every_word(account, tmp_path):
    python = tmp_path / "my tools 5%h $X" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    unit = tmp_path / "tholos.service"
    unit.write_text(managers.Systemd().describe([str(python), "--host", "::"], {"THOLOS_HOME": AWKWARD}))
    verify = [shutil.which("systemd-analyze", path=account.real_path), "--user", "--man=no", "verify", unit]
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    plain = subprocess.run(verify, env=env, capture_output=True, text=True)
    assert (plain.returncode, plain.stdout + plain.stderr) == (0, "")
    told = subprocess.run(verify, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True)
    assert f"Environment: THOLOS_HOME={AWKWARD}\n" in told.stdout

    python.unlink()
    assert subprocess.run(verify, env=env, capture_output=True).returncode == 1


@pytest.mark.process
def test_the_installed_command_serves_the_same_data_from_another_folder(account, tmp_path):
    here, env = tmp_path / "here", {"DATABASE_URL": "sqlite:///own%25.db"}
    here.mkdir()
    (tmp_path / "agents.py").write_text("raise SystemExit('Not ours.')")
    token = tholos("create_token", "Script", home="my data 100%", env=env, cwd=here).stdout.strip()
    done = tholos("service", "install", "--port", account.port, home="my data 100%", env=env, cwd=here)
    assert (done.returncode, done.stderr) == (0, "")

    def words(key):
        lines = [line for line in account.unit.read_text().splitlines() if line.startswith(key)]
        quoted = " ".join(line.removeprefix(key) for line in lines).replace("%%", "%")
        return json.loads("[" + quoted.replace('" "', '","') + "]")

    command, env = words("ExecStart=:"), dict(word.split("=", 1) for word in words("Environment="))
    with running(*command[1:], command=command[:1], home="unused", env=env, cwd=tmp_path) as server:
        assert server.url == f"http://127.0.0.1:{account.port}"
        assert requests.get(f"{server.url}/api/tasks", headers={"Authorization": f"Bearer {token}"}).ok
    assert (here / "my data 100%/logs/tholos.log").exists()
