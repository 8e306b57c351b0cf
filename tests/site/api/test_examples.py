"""The examples in the API's manual, as a shell runs them."""

import json
import re
import shlex
import subprocess

import pytest

from tests.factories import AgentFactory, RuleFactory, RunFactory
from tests.process import ROOT, THOLOS, database_url, environment, running_on_test_data
from tests.scripted import call, play

pytestmark = pytest.mark.process


def within(shown, real):
    """The real answer, without the fields that the page leaves out."""
    if isinstance(shown, dict) and isinstance(real, dict):
        return {name: within(shown[name], real[name]) for name in shown if name in real}
    if isinstance(shown, list) and isinstance(real, list):
        return [within(*pair) for pair in zip(shown, real, strict=True)]
    return real


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_each_example_gets_the_answer_that_is_shown(settings):
    page = (ROOT / "docs/api.md").read_text()
    commands, shown = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("sh", "json"))
    RuleFactory(tool="note_write", decision="ask")
    step = call("note_write", title="Shopping", text="Milk", mode="append")
    play(RunFactory(agent=AgentFactory(name="Scout")), step)
    env = environment(settings.THOLOS_HOME, {"DATABASE_URL": database_url()})

    with running_on_test_data() as server:
        script = "echo\n".join(commands).replace("http://127.0.0.1:7070", server.url)
        script = f'tholos() {{ {shlex.join(THOLOS)} "$@"; }}\n{script}'
        done = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True, timeout=120)

    assert (done.returncode, done.stderr) == (0, "")
    answers, expected = list(map(json.loads, done.stdout.strip().splitlines())), list(map(json.loads, shown))
    assert len(expected) >= 9
    assert within(expected, answers) == expected
