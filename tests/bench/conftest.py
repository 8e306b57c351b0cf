import io
import json
from contextlib import nullcontext

import pytest
from django.core.management import call_command

from agents import sandbox


@pytest.fixture(scope="session")
def box():
    with sandbox.start() as started:
        yield started


@pytest.fixture
def warm(box, monkeypatch):
    """Whatever starts a sandbox gets the session's, which saves seconds each time."""
    monkeypatch.setattr(sandbox, "start", lambda **options: nullcontext(box))


@pytest.fixture
def folder(tmp_path):
    """Writes scenario files, and returns their folder."""

    def write(*specs):
        (tmp_path / "scenarios").mkdir(exist_ok=True)
        for spec in specs:
            (tmp_path / "scenarios" / f"{spec['id']}.json").write_text(json.dumps(spec))
        return tmp_path / "scenarios"

    return write


@pytest.fixture
def command(db, warm):
    def run(*arguments):
        out = io.StringIO()
        call_command(*map(str, arguments), stdout=out)
        return out.getvalue()

    return run
