"""The real process."""

import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from django.conf import settings
from django.core.management import get_commands

from tests.process import LINK, ROOT, SERVE, environment, running, tholos
from tholos_site import cli


def error_line(result):
    assert result.returncode != 0
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    return line


def test_the_first_start_sets_up_a_private_folder_signs_in_and_stops(tmp_path):
    home = tmp_path / "new" / "home"
    with running("--home", str(home), *SERVE, home=tmp_path / "unused", umask=0) as server:
        with requests.Session() as browser:
            assert browser.get(f"{server.url}/healthz").json() == {"status": "ok"}
            browser.get(server.link)
            assert "Configuration" in browser.get(f"{server.url}/admin/").text
        assert requests.get(server.link).status_code == 403

        modes = {path.name: (path.is_dir(), path.stat().st_mode & 0o777) for path in [home, *home.rglob("*")]}
        assert {"secret_key", "tholos.db", "queue.db-wal", "tholos.log"} <= set(modes)
        assert set(modes.values()) == {(True, 0o700), (False, 0o600)}
        assert f"at {server.url}." in error_line(tholos(*SERVE, home=home))

        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(5) == 0

    log = (home / "logs/tholos.log").read_text()
    assert "/login/" in log
    assert server.link.partition("=")[2] not in log
    assert not (tmp_path / "unused").exists()


@pytest.mark.process
def test_help_lists_our_commands_and_writes_nothing(tmp_path):
    result = tholos("--help", home=tmp_path / "home")
    assert "Print a new one-time sign-in link" in result.stdout
    assert "createsuperuser" not in result.stdout
    assert not (tmp_path / "home").exists()


def test_help_has_a_group_for_every_command_but_the_developers():
    ours = [name for name, app in get_commands().items() if app in settings.THOLOS_APPS]
    assert sorted(" ".join([*cli.GROUPS.values(), "runserver"]).split()) == sorted(ours)


@pytest.mark.process
@pytest.mark.parametrize(
    ("arguments", "env", "words"),
    [
        (["logn"], {}, "Did you mean login?"),
        (["login", "--now"], {}, "--now"),
        (["login", "--home"], {}, "--home"),
        (["--port", "http"], {}, "--port"),
        (["login"], {"TZ": "Mars/Base"}, "'Mars/Base' is not a time zone"),
        (["login"], {"DATABASE_URL": "nonsense"}, "DATABASE_URL"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, arguments, env, words):
    assert words in error_line(tholos(*arguments, home=tmp_path / "home", env=env))
    assert not (tmp_path / "home").exists()


@pytest.mark.process
def test_an_unusable_folder_is_one_line(tmp_path):
    (tmp_path / "tholos.db").write_text("not a database, and long enough to hold a header" * 10)
    assert "Can't use the database" in error_line(tholos("login", home=tmp_path))
    assert "it is a file" in error_line(tholos("login", home=tmp_path / "tholos.db"))
    assert "Can't write to" in error_line(tholos("login", home=tmp_path / "tholos.db" / "home"))


@pytest.mark.process
def test_a_busy_or_impossible_port_is_one_line(used_home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in error_line(tholos("--port", taken.getsockname()[1], home=used_home))
    assert "no port 70700" in error_line(tholos("--port", 70700, home=used_home))


@pytest.mark.process
def test_commands_that_start_together_share_one_set_up(tmp_path):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: tholos("login", home=tmp_path / "home"), range(4)))
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 4
    assert all(LINK.fullmatch(result.stdout.strip()) for result in results)


@pytest.mark.process
def test_a_sign_in_survives_a_kill_and_login_knows_the_port(used_home):
    with requests.Session() as browser:
        with running(home=used_home) as server:
            link = tholos("login", home=used_home).stdout.strip()
            assert link.startswith(server.url)
            browser.get(link)
            server.process.kill()
        with running(home=used_home) as server:
            assert browser.get(f"{server.url}/admin/", allow_redirects=False).status_code == 200


@pytest.mark.process
def test_the_printed_link_is_opened(used_home):
    opener = f"{sys.executable} -c 'import sys; print(sys.argv[1])' %s"
    with running("--port", "0", home=used_home, env={"BROWSER": opener}) as server:
        assert next(filter(str.strip, server.process.stdout)).strip() == server.link


@pytest.mark.process
def test_a_child_process_can_set_django_up_on_an_empty_folder(tmp_path):
    code = "import django; django.setup(); from django.core import management as m; m.call_command('migrate')"
    subprocess.run([sys.executable, "-c", code], env=environment(tmp_path), cwd=ROOT, check=True)
    assert [file.name for file in tmp_path.iterdir() if not file.name.startswith("tholos.db")] == []


@pytest.mark.process
def test_behind_a_proxy_the_deployment_check_is_clean_and_cookies_are_secure(used_home):
    env = {"THOLOS_PROXY_URL": "https://tholos.example"}
    assert tholos("check", "--deploy", "--fail-level", "WARNING", home=used_home, env=env).returncode == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running("--port", str(port), "--no-browser", home=used_home, env=env) as server:
        assert server.url == "https://tholos.example"
        link = server.link.replace(server.url, f"http://127.0.0.1:{port}")
        proxied = {"Host": "tholos.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
        assert requests.get(link, allow_redirects=False).headers["Location"] == server.link
        response = requests.get(link, headers=proxied, allow_redirects=False)
        assert [cookie.secure for cookie in response.cookies] == [True, True]
        assert requests.get(f"http://127.0.0.1:{port}/healthz", allow_redirects=False).status_code == 200


@pytest.mark.process
@pytest.mark.parametrize("reloading", [[], ["--noreload"]])
def test_runserver_serves_and_keeps_the_token_off_the_terminal(used_home, reloading):
    terminal = used_home / "stderr"
    with (
        terminal.open("w") as stderr,
        running("runserver", "127.0.0.1:0", *reloading, home=used_home, stderr=stderr) as server,
    ):
        assert requests.get(server.link, allow_redirects=False).status_code == 302
        assert requests.get(f"{server.url}/static/tholos/tholos.css").status_code == 200
        assert "already running" in error_line(tholos("runserver", "127.0.0.1:0", home=used_home))
    assert "/login/?token=[hidden]" in terminal.read_text()
