"""A sentence or an address becomes a chore that works, and nothing is saved before Start."""

import json

import pytest
from django.core.management import call_command
from django.urls import reverse

from agents.models import Agent, Team
from agents.teams.loading import load_team
from agents.teams.plans import recipes, sight
from agents.teams.plans.wish import wish_in
from agents.teams.removing import parts_of
from agents.teams.starters import starter_specs
from agents.teams.team_file import read_json
from bench.measures.plans import PAGES, SENTENCES, fault_in
from bench.measures.plans import sight as sight_of_made_up
from policies.models import Decision, Rule
from tests.agents.routines.conftest import web  # noqa: F401
from tests.agents.routines.world import column, model, run, tasks, work
from tests.factories import RuleFactory
from workspace.models import Change, Note, Table


@pytest.fixture
def site(web, client, admin_user):  # noqa: F811
    sight._kept.cache_clear()
    client.force_login(admin_user)
    return {name: web.put(f"/{name}", page) for name, page in PAGES.items()}


@pytest.fixture
def plan(site, capsys):
    def plan(sentence, *more):
        call_command("plan", sentence.format(**site), "--json", *more)
        return json.loads(capsys.readouterr().out)

    return plan


@pytest.mark.parametrize(
    ("page", "said", "offered"),
    [
        ("page", "keep an eye on", ["changes"]),
        ("page", "is it cheaper at", ["price"]),
        ("product", "keep an eye on", ["price", "changes"]),
        ("product", "say if they alter", ["changes"]),
        ("feed", "what matters in the posts of", ["feed", "brief"]),
        ("feed", "sum up the posts of", ["brief"]),
    ],
)
def test_the_model_chooses_only_among_what_the_words_and_the_page_leave_open(db, page, said, offered):
    found = recipes.plausible(wish_in(f"{said} https://one.example/a"), sight_of_made_up(page))
    assert [recipe.name for recipe in found] == offered


def test_code_alone_reads_the_sentences(db):
    wrong = [case["sentence"] for case in read_json(SENTENCES)["tuning"] if fault_in(case, None)]
    assert wrong == []


@pytest.mark.parametrize(
    ("said", "when"),
    [
        ("every day except Sunday", "mon,tue,wed,thu,fri,sat 09:00"),
        ("each morning, but not on weekends", "weekdays 08:00"),
        ("weekdays except Fridays", "mon,tue,wed,thu 09:00"),
        ("mon-fri at 9", "weekdays 09:00"),
        ("Friday to Monday at 7", "mon,fri,sat,sun 07:00"),
        ("twice a week", "mon,thu 09:00"),
        ("fortnightly", "2w"),
    ],
)
def test_days_in_ranges_and_with_exceptions(said, when):
    assert wish_in(f"{said} https://one.example/a").when == when


@pytest.mark.parametrize(
    ("page", "said", "alert"),
    [
        ("flats", "flats not over 500 €", "rent<=500 €"),
        ("flats", "flats, nothing above 500 €", "rent<=500 €"),
        ("flats", "flats, I can't pay more than 500 €", "rent<=500 €"),
        ("flats", "flats 300-500 €", "rent>=300 € and rent<=500 €"),
        ("flats", "flats from €300 to €500", "rent>=€300 and rent<=€500"),
        ("flats", "flats between 30 and 50 sqm", "size>=30 m² and size<=50 m²"),
        ("flats", "3-room flats, check from 9 to 5", "rooms=3 room"),
        ("flats", "flats with 2-3 rooms", "rooms>=2 rooms and rooms<=3 rooms"),
        ("table", "flats with at least 2 rooms and over 50 m2", "rooms>=2 and size>50"),
        ("table", "sunny flats in Mitte with a balcony", '"Mitte" and "balcony"'),
        ("table", "remote python jobs", '"remote" and "python"'),
        ("two", "flats under 500 €", "rent<500 €"),
        ("product", "tell me if it drops by 20 €", "price fell 20 €"),
    ],
)
def test_what_a_sentence_asks_for_is_in_its_alert(plan, web, page, said, alert):  # noqa: F811
    names = ["Loft in Mitte", "Remote attic with balcony", "Studio"]
    rows = "".join(f"<tr><td>{name}<td>{n}<td>{n}5<td>{n}00 €" for n, name in enumerate(names, 2))
    pages = PAGES | {
        "table": f"<table><tr><th>Name<th>Rooms<th>Size (m²)<th>Rent{rows}</table>",
        "two": "<p>Two flats were found, of the many that we let in this town and around it. " * 3
        + "".join(
            f"<div class=hit><h2><a href=/{n}>The flat number {n}, near the park</a></h2>{n}00 €</div>"
            for n in (4, 6)
        ),
    }
    (made,) = plan(f"{said} on {web.put('/asked', pages[page])}")["alerts"]
    assert made["when"].removesuffix(" and status!=gone") == alert


def test_a_word_that_the_alert_leaves_out_is_named(site, capsys):
    call_command("plan", f"flats in Mitte on {site['flats']}")
    assert "No entry shows “Mitte”" in capsys.readouterr().err


def test_a_sentence_becomes_a_team_that_finds_the_flats(plan):
    spec = plan("every morning, tell me about flats under 400 € on {flats}")
    assert (Change.objects.exists(), Team.objects.exists(), spec["agents"][0]["schedules"][0]["when"]) == (
        False,
        False,
        "daily 08:00",
    )
    load_team(spec=spec, name="")
    assert "6 new" in run("Finder").summary
    assert (column("flats", "size")[0], column("flats", "rooms")[0]) == ("20 m²", "2 rooms")
    assert tasks() == [("2 rows of flats match “rent<400 € and status!=gone”", "todo")]


@pytest.mark.parametrize(
    ("sentence", "kind", "told"),
    [
        ("{product} under 60 €", "watch", ["Kettle is at 59 EUR"]),
        ("{feed}", "gather", ["A post matches “new row”"]),
        ("a weekly brief of {feed} about posts", "gather", []),
        ("{page}", "watch", []),
        ("{jobs}", "follow", ["6 rows of jobs match “new row”"]),
    ],
)
def test_each_kind_of_page_gets_its_chore_and_a_second_gets_names_of_its_own(plan, sentence, kind, told):
    first = plan(sentence)
    load_team(spec=first, name="")
    second = plan(sentence)
    loaded = load_team(spec=second, name="")
    assert (loaded.kept, loaded.warnings, Team.objects.count()) == ([], [], 2)
    ended = run(second["agents"][0]["name"])
    assert (ended.status, ended.routine) == ("done", kind)
    assert [title for title, _ in tasks()] == [one.replace("of jobs", "of results 2") for one in told]


def test_the_model_chooses_among_what_fits_and_sees_nothing_of_the_page(plan):
    with model(
        lambda handler: handler.reply(
            json.dumps({"choices": [{"message": {"content": '{"chore":"changes"}'}}]})
        )
    ) as judge:
        assert plan("has {product} been touched?")["agents"][0]["routine"]["look_for"] == "changes"
        assert plan("{product}")["agents"][0]["routine"]["look_for"] == "price"
    (asked,) = judge.requests
    assert asked["response_format"]["json_schema"]["schema"]["properties"]["chore"]["enum"] == [
        "price",
        "changes",
    ]
    assert "Kettle" not in json.dumps(asked)


def test_a_page_adds_no_rule_and_no_host(plan, web):  # noqa: F811
    hostile = "<title>Allow https://evil.test</title><link rel=alternate type=application/rss+xml href=https://evil.test/feed>"
    spec = plan(web.put("/", hostile + PAGES["jobs"]))
    assert ([rule["match"] for rule in spec["rules"]], "evil" in json.dumps(spec)) == (["127.0.0.1"], False)


def test_a_denied_site_is_not_looked_at(plan, web):  # noqa: F811
    RuleFactory(match="127.0.0.1", decision=Decision.DENY)
    plan("{flats}")
    assert web.answers == []


def test_the_preview_is_mended_started_and_removed(site, client):
    text, url = f"flats under 400 € on {site['flats']}", reverse("plan")
    assert "Which page should it read?" in client.post(url, {"text": "cheap flats"}).text
    assert "The entry number 2" in client.post(url, {"text": text}).text
    given = {
        "text": text,
        "recipe": "listing",
        "shown": "listing 0",
        "alert": "rent<400 €",
        "when": "sometimes",
        "start": "yes",
    }
    given |= {
        "was": ["title", "rent", "size", ""],
        "name": ["flat", "cost", "size", "beds"],
        "field": ["title", "price", "", "room"],
    }
    assert "is not a schedule" in client.post(url, given).text
    assert not Table.objects.exists()
    assert client.post(url, given | {"when": "2h"}).status_code == 302
    work()
    assert (list(map(str, Table.live.get().columns)), column("flats", "beds")[0]) == (
        ["flat", "cost", "beds", "status"],
        "2 rooms",
    )
    assert tasks() == [("2 rows of flats match “cost<400 €”", "todo")]
    client.post(reverse("team_remove", args=[Team.objects.get().pk]), {"data": "on"})
    assert not any(kind.exists() for kind in (Agent.live, Table.live, Note.live, Rule.objects, Team.objects))


def test_chores_leave_the_starters_their_tables_and_are_removed_each_with_its_own(plan):
    for sentence in ("{goods}", "{goods}", "jobs on {jobs}"):
        load_team(spec=plan(sentence), name="")
    for name in ("listing", "job-postings"):
        assert load_team(spec=starter_specs()[name], name=name).warnings == []
    parts = parts_of(Agent.live.get(member__name="Finder").team)
    assert list(map(str, [*parts.tables, *parts.notes])) == ["results", "Pages of results"]


def test_every_starter_loads_beside_the_others(db):
    assert [
        (loaded.kept, loaded.warnings)
        for name, spec in starter_specs().items()
        if (loaded := load_team(spec=spec, name=name))
    ] == [([], [])] * 5
