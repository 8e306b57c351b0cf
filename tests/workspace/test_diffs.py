import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workspace import diffs
from workspace.diffs import GAP, differences


def changed(old, new):
    return [line for line in differences("\n".join(old), "\n".join(new)) if line[0] != "kept"]


def test_changes_come_with_two_neighbours_and_a_gap_between():
    lines = differences("\n".join("abcdefghijkl"), "\n".join("abcDefghijl"))
    assert "".join(line for _, line in lines) == "bcdDef…ijkl"
    assert [lines[2][0], lines[3][0], lines[6], lines[9][0]] == ["removed", "added", GAP, "removed"]
    assert differences("a\nb", "a\nb\n") == []


@pytest.mark.parametrize("different", [5_000, 7, 1])
def test_a_long_text_shows_only_the_lines_that_changed(different):
    old = [f"line {n % different}" for n in range(5_000)]
    assert changed(old, ["first", *old, "last"]) == [("added", "first"), ("added", "last")]
    assert len(changed(old, ["first", *old[:2_000], *old[2_001:], "last"])) == 3


def test_a_text_that_is_matched_in_halves_shows_a_moved_line_once(monkeypatch):
    monkeypatch.setattr(diffs, "MAX_PAIRS", 10_000)
    old = [str(n) for n in range(1_000)]
    assert changed(old, ["500", *old[:500], *old[501:]]) == [("added", "500"), ("removed", "500")]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abd")))
def test_what_is_removed_and_added_accounts_for_the_new_text(old, new):
    lines = changed(old, new)
    added, removed = ([line for kind, line in lines if kind == wanted] for wanted in ("added", "removed"))
    assert sorted(old + added) == sorted(new + removed)
