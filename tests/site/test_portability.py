"""What would break only on Windows. mypy checks as if there, and finds the names that only POSIX has."""

import ast
import re

import pytest
from django.conf import settings

from agents import sandbox
from agents.llm import downloads
from tests.process import ROOT
from tholos_site.data import doctor
from workspace import portable

POSIX_OPTIONS = {"start_new_session", "pass_fds", "preexec_fn", "process_group"}
# Where the encoding comes among each call's arguments.
TEXT_CALLS = {"read_text": 0, "write_text": 1, "open": 2, "fdopen": 3}
SUSPECT = re.compile("|".join([*POSIX_OPTIONS, *TEXT_CALLS, "symlink", "text=True", "%-"]))


def faults_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and re.search(r"%-[dmHIjMS]", str(node.value)):
            yield node.lineno, "Windows's strftime has no %-d"
        if not isinstance(node, ast.Call):
            continue
        called, options = ast.unparse(node.func), {keyword.arg for keyword in node.keywords}
        name = called.rpartition(".")[2]
        if name.startswith("symlink"):
            yield node.lineno, "a symbolic link needs an administrator on Windows"
        if options & POSIX_OPTIONS:
            yield node.lineno, "use portable.APART"
        if "encoding" not in options and takes_the_local_encoding(node, called, name):
            yield node.lineno, "name the encoding"


def takes_the_local_encoding(node, called, name):
    if name in ("run", "Popen", "check_output"):
        return "text=True" in map(ast.unparse, node.keywords)
    if name not in TEXT_CALLS or len(node.args) > TEXT_CALLS[name] + (called == "open"):
        return False
    if name.endswith("_text"):
        return True
    # Many things have an `open`. Only a file's is called with no argument, or with a mode.
    modes = [str(argument.value) for argument in node.args if isinstance(argument, ast.Constant)]
    if called == "open" or name == "fdopen" or not node.args:
        return not any("b" in mode for mode in modes)
    return any(re.fullmatch(r"[rwax]t?\+?", mode) for mode in modes)


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("a.symlink_to(b); Popen(c, start_new_session=True); f'{day:%-d}'; subprocess.run(c, text=True)", 4),
        ("a.read_text(); a.write_text(b); a.open(); a.open('w'); open(a); os.fdopen(1, 'w')", 6),
        ("a.read_text('utf-8'); a.write_text(b, encoding='ascii'); a.open('rb'); archive.open(name)", 0),
    ],
)
def test_the_check_finds_what_it_should(source, count):
    assert len(list(faults_in(source))) == count


def test_the_source_has_none_of_it():
    files = [ROOT / "run.py", *(file for app in settings.THOLOS_APPS for file in (ROOT / app).rglob("*.py"))]
    sources = {file.relative_to(ROOT): file.read_text("utf-8") for file in files}
    assert [
        f"{file}:{line}: {fault}"
        for file, source in sources.items()
        if SUSPECT.search(source)
        for line, fault in faults_in(source)
    ] == []


def test_windows_waits_for_a_file_that_is_open_elsewhere_but_not_for_ever(monkeypatch):
    def busy(times):
        refusals = iter(range(times))

        def action():
            if next(refusals, None) is not None:
                raise PermissionError
            return "done"

        return action

    monkeypatch.setattr(portable, "IS_WINDOWS", True)
    monkeypatch.setattr(portable, "_PAUSE_SECONDS", 0)
    assert portable.patiently(busy(3)) == "done"
    with pytest.raises(PermissionError):
        portable.patiently(busy(1000))


@pytest.mark.parametrize(("user_folder", "level"), [(".", "ok"), ("other", "warning")])
def test_on_windows_doctor_goes_by_the_folder_s_place(
    db, settings, tmp_path, monkeypatch, user_folder, level
):
    settings.THOLOS_HOME = tmp_path / "data"
    settings.THOLOS_HOME.mkdir(mode=0o777)
    monkeypatch.setattr(doctor, "IS_WINDOWS", True)
    monkeypatch.setattr(doctor.data_folder, "prepare", lambda migrate: None)
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / user_folder)
    assert next(doctor.examine()).level == level


@pytest.mark.process
@pytest.mark.parametrize("engine", [True, False])
def test_a_sandbox_finds_its_parent_s_models_only_if_it_may(engine):
    with sandbox.start(engine=engine) as box:
        assert box.call(downloads.home) == (settings.THOLOS_HOME if engine else box.folder.resolve())
