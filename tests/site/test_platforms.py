"""On every supported system the dependencies come as wheels, with the engine and ONNX where they have one."""

import os
import runpy
import subprocess
import sys
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags, mac_platforms

from tests.process import ROOT

pytestmark = pytest.mark.install

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
ENGINE, ONNX = "xllamacpp", "onnxruntime"
BOTH = {ENGINE, ONNX}


@dataclass(frozen=True)
class System:
    triple: str
    platforms: list[str]
    macos: str = ""


def mac(version, machine):
    triple = f"{machine.replace('arm64', 'aarch64')}-apple-darwin"
    return System(triple, list(mac_platforms((version, 0), machine)), f"{version}.0")


def glibc(machine):
    minors = [f"manylinux_2_{minor}_{machine}" for minor in range(28, 4, -1)]
    return System(f"{machine}-manylinux_2_28", [*minors, f"manylinux2014_{machine}"])


def musl(machine):
    return System(f"{machine}-unknown-linux-musl", [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)])


WINDOWS, WINDOWS_ON_ARM = (
    System("x86_64-pc-windows-msvc", ["win_amd64"]),
    System("aarch64-pc-windows-msvc", ["win_arm64"]),
)
# A system, a Python, and what they get.
CASES = {
    "macOS 12, Intel": (mac(12, "x86_64"), "3.11", set()),
    "macOS 12, Arm": (mac(12, "arm64"), "3.14", set()),
    "macOS 13, Intel": (mac(13, "x86_64"), "3.13", BOTH),
    "macOS 13, Arm": (mac(13, "arm64"), "3.11", BOTH),
    "macOS 14, Intel": (mac(14, "x86_64"), "3.14", {ENGINE}),
    "macOS 14, Arm": (mac(14, "arm64"), "3.14", BOTH),
    "Windows, x64": (WINDOWS, "3.11", BOTH),
    "Windows, Arm": (WINDOWS_ON_ARM, "3.12", {ONNX}),
    "glibc, x64": (glibc("x86_64"), "3.14", BOTH),
    "glibc, Arm": (glibc("aarch64"), "3.11", BOTH),
    "musl, x64": (musl("x86_64"), "3.11", set()),
    "musl, Arm": (musl("aarch64"), "3.14", set()),
}


def resolve(system, python):
    """Returns the pins that an installation there would get, with PostgreSQL, if nothing may be compiled."""
    version, interpreter = tuple(map(int, python.split("."))), f"cp{python.replace('.', '')}"
    tags = {
        *cpython_tags(version, [interpreter], system.platforms),
        *compatible_tags(version, interpreter, system.platforms),
    }
    choose = runpy.run_path(str(ROOT / "hatch_build.py"))["dependencies_for"]
    wanted = choose(tags, PROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"])
    wanted += PROJECT["project"]["optional-dependencies"]["postgres"]
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary=:all:", "--no-header"]
    command += ["--no-annotate", f"--python-platform={system.triple}", f"--python-version={python}"]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": system.macos}
    done = subprocess.run(command, input="\n".join(wanted), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def names(lines):
    return {Requirement(line).name for line in lines}


def test_the_dependencies_resolve_to_wheels():
    # Side by side, since each mostly waits for the index.
    with ThreadPoolExecutor(len(CASES)) as pool:
        pins = {name: pool.submit(resolve, system, python) for name, (system, python, _) in CASES.items()}
    got = {name: names(resolved.result()) & BOTH for name, resolved in pins.items()}
    assert got == {name: expected for name, (*_, expected) in CASES.items()}


@pytest.mark.parametrize(("posing", "expected"), [({}, BOTH), ({"_PYTHON_HOST_PLATFORM": "other"}, set())])
def test_a_build_asks_for_what_suits_the_python_that_runs_it(tmp_path, posing, expected):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, env=os.environ | posing, check=True)
    [wheel] = tmp_path.glob("*.whl")
    [metadata] = (part / "METADATA" for part in zipfile.Path(wheel).iterdir() if part.suffix == ".dist-info")
    required = names(message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist"))
    assert required & {"django", *BOTH} == {"django", *expected}
