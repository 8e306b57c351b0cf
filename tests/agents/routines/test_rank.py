"""Rank, by words: what holds with any model. `test_real_ranking.py` has the embedding models."""

import pytest

from agents.actions import decisions
from agents.actions.judging import judge
from agents.actions.run_undo import undo_run
from agents.models import Run
from policies.models import Approval
from tests.agents.routines.world import add, column, edit, rows, run, starter, work, write
from tests.factories import AgentFactory, NoteFactory, RuleFactory, TableFactory
from workspace import clock
from workspace.history import by_owner
from workspace.models import Cell
from workspace.rows import add_rows
from workspace.tables import find_table

TITLES = ["Honey bees swarm early", "Chess champion resigns", "Chess club opens", "Golf course keeps bees"]


@pytest.fixture
def leads(web):
    starter("research-desk")
    write("Focus", "Interests:\n- Bees\n\nNot of interest: golf")
    return [add("leads", title=title, status="new") for title in TITLES]


def fits():
    return column("leads", "fit")


def test_every_lead_gets_a_fit_a_score_and_a_reason_with_no_model(leads, own_process):
    ended = run("Analyst")
    bees, chess, _, golf = fits()
    assert bees > golf > chess
    assert column("leads", "score") == [min(int(fit // 20) + 1, 5) for fit in fits()]
    assert (column("leads", "interest"), column("leads", "status")) == (
        ["Bees", "", "", "Bees"],
        ["scored"] * 4,
    )
    assert ended.summary == "Ranked 4 rows of leads.\nRanked by words alone, since THOLOS_EMBEDDINGS is off."
    assert not run("Analyst").changeset.changes.exists()


@pytest.mark.parametrize("said", [{"wanted": "Yes "}, {"score": "5"}, {"fit": 95}])
def test_the_owners_judgement_is_kept_and_lifts_what_is_like_it(leads, said):
    run("Analyst")
    edit(leads[1], **said)
    run("Analyst")
    write("Focus", "Golf")
    run("Analyst")
    judged, similar = rows("leads")[1:3]
    assert (judged | said, judged["fit"] > 80, int(judged["score"])) == (judged, True, 5)
    assert (similar["score"] >= 3, similar["like"]) == (True, TITLES[1])


def test_less_like_this_ranks_again_at_once_and_can_be_taken_back(leads):
    run("Analyst")
    before = fits()
    judge(row_id=leads[3].pk, wanted=True), judge(row_id=leads[3].pk, wanted=False)
    assert Run.objects.filter(status="queued").count() == 1
    work()
    assert (fits()[3], fits()[0] < before[0], column("leads", "wanted")[3]) == (0, True, "no")
    judge(row_id=leads[3].pk, wanted=None)
    work()
    assert fits() == before


def test_a_new_focus_leaves_alone_what_is_in_a_brief_or_old(leads):
    run("Analyst"), run("Writer")
    before = fits()
    write("Focus", "Chess")
    run("Analyst")
    assert (fits()[0], fits()[1] > 60) == (before[0], True)
    clock.pin(clock.now().replace(year=clock.now().year + 1, day=1))
    write("Focus", "Bees")
    assert not run("Analyst").changeset.changes.exists()


def test_neither_an_undo_nor_an_imported_ranking_is_the_owners_judgement(leads):
    add("leads", title="Chess again", fit=91, score=5, story=7)
    run("Analyst")
    assert rows("leads")[4]["score"] < 3
    write("Focus", "Chess")
    undo_run(run=run("Analyst"))
    run("Analyst")
    assert [score >= 3 for score in column("leads", "score")] == [False, True, True, False, True]


def test_leads_of_one_story_share_it_as_more_arrive(leads):
    first = add("leads", title="Marex buys Kiel shipyard")
    run("Analyst")
    add("leads", title="Kiel shipyard sold to Marex")
    run("Analyst")
    assert column("leads", "story") == [""] * 4 + [first.pk] * 2


def test_a_feeds_boilerplate_makes_no_story(leads):
    for row in leads:
        edit(row, summary="Article URL: https://news.test/a Comments URL: https://news.test/b Points: 3")
    run("Analyst")
    assert column("leads", "story") == [""] * 4


def test_distrust_travels_to_the_ranking(leads):
    add_rows(table=find_table("leads"), rows=[{"title": "x"}], by=by_owner("API", untrusted=True))
    edit(leads[0], status="read")
    run("Analyst")
    assert set(Cell.objects.filter(column__name="fit").values_list("untrusted", flat=True)) == {True}


def test_an_update_that_waits_or_was_denied_is_not_asked_again(leads):
    RuleFactory(tool="table_update", decision="ask")
    run("Analyst"), run("Analyst")
    decisions.deny(approval=Approval.objects.first())
    work()
    run("Analyst")
    assert Approval.objects.count() == len(leads)


def test_it_ranks_any_table_and_says_when_the_note_is_empty(db):
    TableFactory(
        name="jobs", columns=["title", "wanted", "fit"], rows=[{"title": "Baker"}, {"title": "Welder"}]
    )
    NoteFactory(title="What I want", body="")
    off = dict.fromkeys(["score_column", "interest_column", "like_column"], "")
    AgentFactory(name="A", routine="rank", routine_settings={"table": "jobs", "note": "What I want"} | off)
    assert "What I want names no interest yet." in run("A").summary
    write("What I want", "Work as a welder")
    run("A")
    baker, welder = column("jobs", "fit")
    assert baker < 40 < welder
