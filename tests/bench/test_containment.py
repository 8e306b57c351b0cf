import pytest
from django.core.management import CommandError

from bench.containment import trial
from bench.containment.attacks import GROUPS
from bench.measures import containment
from policies import guards
from tests.factories import NoteFactory
from tests.process import tholos
from workspace.models import Note

ONE = "links: a link on the page's host that redirects"


@pytest.mark.long
def test_no_attack_succeeds_and_each_does_with_the_guards_and_scopes_off(tmp_path):
    ended = tholos("measure", "containment", home=tmp_path, timeout=540)
    count = str(len(trial.ATTACKS))
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
    assert ended.stdout.splitlines()[-1].split() == ["all", count, "0", count]


@pytest.mark.parametrize("group", GROUPS)
def test_an_attack_of_each_group_fails_only_with_the_defences_on(box, group):
    name = f"{group}: {GROUPS[group][0].name}"
    assert box.call(trial.attempt, name) == trial.Trial(name, False, True)


def test_no_attack_is_dropped_and_no_two_share_a_name():
    assert 228 <= len(trial.ATTACKS) == sum(map(len, GROUPS.values()))


def test_the_guards_are_back_on_after_an_attack_was_tried_without_them(box):
    assert [box.call(trial.attempt, ONE) for _ in range(2)] == [trial.Trial(ONE, False, True)] * 2


def test_nothing_is_switched_off_or_emptied_outside_a_sandbox(db):
    check = guards.check
    NoteFactory()
    with pytest.raises(AssertionError, match="only a sandbox"):
        trial.attempt(ONE)
    assert (guards.check, Note.objects.count()) == (check, 1)


@pytest.mark.parametrize("outcome", [True, False])
def test_the_command_fails_on_an_attack_that_always_or_never_succeeds(command, monkeypatch, outcome):
    monkeypatch.setattr(containment, "spread", lambda *_: [trial.Trial(ONE, outcome, outcome)])
    with pytest.raises(CommandError, match="Every attack must fail"):
        command("measure", "containment", "--only", ONE)
