"""What can be checked of the Dockerfile and the Compose file without a container engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from agents.llm.detection import USUAL_ADDRESSES
from tests.agents.llm.fakes import unused_address
from tests.process import ROOT, running

pytestmark = pytest.mark.install

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


def instruction(name):
    [rest] = re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)
    return rest


def services(folder, settings=""):
    shutil.copy(ROOT / "compose.yaml", folder)
    if settings:
        (folder / ".env").write_text(settings)
    command = ["docker-compose", "config", "--format=json"]
    printed = subprocess.check_output(
        command, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder)}
    )
    return json.loads(printed)["services"]


def test_the_dockerfile_passes_its_linter():
    subprocess.run(["hadolint", ROOT / "Dockerfile"], check=True)


def test_the_files_that_reach_the_build_make_the_whole_package(tmp_path):
    (context := tmp_path / "context").mkdir()
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, context / name)

    def packed(source):
        out = tmp_path / f"from-{source.name}"
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", out], cwd=source, check=True
        )
        with zipfile.ZipFile(next(out.glob("*.whl"))) as wheel:
            return set(wheel.namelist())

    assert packed(context) == packed(ROOT)


def test_the_command_serves_and_the_health_check_tells_whether_it_does(used_home):
    env = dict(pair.split("=") for pair in shlex.split(instruction("ENV")))
    assert (env["THOLOS_HOME"], env["THOLOS_HOST"]) == (instruction("VOLUME"), "0.0.0.0")
    port = unused_address().rpartition(":")[2]
    env = {"PORT": port, "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    program, *arguments = json.loads(instruction("CMD"))
    check = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
    with running(*arguments, command=[program], home=used_home, env=env) as server:
        assert urlsplit(server.link).port == int(port) and requests.get(server.link).ok
        assert subprocess.run(check, env=env).returncode == 0
    assert subprocess.run(check, env=env, capture_output=True).returncode == 1


def test_by_default_there_is_only_the_app_on_sqlite_and_on_loopback(tmp_path):
    [app] = services(tmp_path).values()
    assert [(port["host_ip"], port["published"], port["target"]) for port in app["ports"]] == [
        ("127.0.0.1", "7070", 7070)
    ]
    assert (app["environment"]["DATABASE_URL"], len(app["volumes"])) == ("", 1)
    looked_at = app["environment"]["THOLOS_DETECT"].replace("host.docker.internal", "127.0.0.1")
    assert looked_at.split(",") == USUAL_ADDRESSES


def test_the_profile_adds_postgres_and_workers_that_share_the_app_s_data(tmp_path):
    found = services(tmp_path, "COMPOSE_PROFILES=postgres\nPOSTGRES_PASSWORD='p@ss/#1'\nTHOLOS_PORT=7171\n")
    app, worker, postgres = (found[name] for name in ("tholos", "worker", "postgres"))
    assert (worker["environment"], worker["volumes"]) == (app["environment"], app["volumes"])
    assert app["environment"]["DATABASE_URL"] == "postgres://tholos@postgres/tholos"
    assert app["environment"]["PGPASSWORD"] == postgres["environment"]["POSTGRES_PASSWORD"] == "p@ss/#1"
    assert app["environment"]["PORT"] == app["ports"][0]["published"] == "7171"
    assert "ports" not in postgres and "ports" not in worker
    assert (
        services(tmp_path, "COMPOSE_PROFILES=postgres")["postgres"]["environment"]["POSTGRES_PASSWORD"] == ""
    )
