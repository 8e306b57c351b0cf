"""Real processes on a PostgreSQL database of their own."""

import json
import os
import threading

import pytest
import requests
from django.db import connection

from bench.speed.workers import scratch_database
from tests.process import running, tholos
from workspace.postgres import locks

pytestmark = pytest.mark.postgres

ROWS = 'name,price\nÇay kettle,12.5\n"Mug, 007",3\n'


@pytest.fixture
def shared():
    with scratch_database(os.environ["THOLOS_TEST_POSTGRES"]) as url:
        yield {"DATABASE_URL": url}


@pytest.fixture
def run(tmp_path):
    def command(*arguments, env=None):
        done = tholos(*arguments, home=tmp_path / "home", env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "in.csv").write_text(ROWS)
    command("load_team", "research-desk")
    command("import_table", "goods", tmp_path / "in.csv")
    return command


def contents(run, env=None):
    exported = json.loads(run("export_workspace", env=env))
    return {key: value for key, value in exported.items() if key != "exported_at"}


def test_a_workspace_moves_whole_and_only_into_an_empty_database(run, shared, tmp_path):
    before = contents(run)
    assert "Copied" in run("move_to_postgres", env=shared)
    assert contents(run, shared) == before

    run("import_table", "more", tmp_path / "in.csv", env=shared)
    again = tholos("move_to_postgres", home=tmp_path / "home", env=shared)
    assert (again.returncode, "There is data in" in again.stderr) == (1, True)
    assert contents(run) == before != contents(run, shared)


def test_a_backup_of_postgresql_restores_there_and_into_sqlite(run, shared, tmp_path):
    run("move_to_postgres", env=shared)
    run("import_table", "kept", tmp_path / "in.csv", env=shared)
    saved = contents(run, shared)
    run("backup", tmp_path / "all.zip", env=shared)
    run("import_table", "later", tmp_path / "in.csv", env=shared)

    for env in (shared, None):
        run("restore", tmp_path / "all.zip", env=env)
        assert contents(run, env) == saved


def test_two_servers_share_one_workspace_and_its_search(run, shared, tmp_path):
    run("move_to_postgres", env=shared)
    with (
        running(home=tmp_path / "a", env=shared) as first,
        running(home=tmp_path / "b", env=shared) as second,
    ):
        for server in (first, second):
            with requests.Session() as browser:
                browser.trust_env = False
                browser.get(server.link, timeout=60)
                assert "12.5" in browser.get(f"{server.url}/search/?q=kettles", timeout=60).text
                assert browser.get(f"{server.url}/healthz", timeout=60).status_code == 200
        refused = tholos("move_to_postgres", home=tmp_path / "home", env=shared)
        assert "Tholos is running" in refused.stderr


@pytest.mark.django_db(transaction=True)
def test_one_courier_is_on_duty_and_another_takes_over_when_it_goes():
    def another_leads():
        def attempt():
            results.append(locks.lead(locks.Lock.COURIER, seconds=60))
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock_all()")
            connection.close()

        results = []
        thread = threading.Thread(target=attempt)
        thread.start()
        thread.join()
        return results == [True]

    assert locks.lead(locks.Lock.COURIER, seconds=60)
    assert not another_leads()
    connection.close()
    with locks.holding(locks.Lock.COURIER):
        assert not another_leads()
    assert any(another_leads() for _ in range(100))


def test_writers_in_several_processes_raise_one_task_for_a_crossing(run, shared, tmp_path):
    (team := tmp_path / "alerts.json").write_text(
        '{"agents": [], "alerts": [{"table": "goods", "when": "price fell 10%"}]}'
    )
    (drop := tmp_path / "drop.csv").write_text("name,price\nÇay kettle,9\n")
    run("load_team", team)
    run("move_to_postgres", env=shared)
    arguments, where = (
        ("import_table", "goods", drop, "--key", "name"),
        {"home": tmp_path / "home", "env": shared},
    )
    writers = [threading.Thread(target=tholos, args=arguments, kwargs=where) for _ in range(3)]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, writers))
    assert [task["title"] for task in contents(run, shared)["tasks"]] == [
        "Çay kettle: price went from 12.5 to 9"
    ]
