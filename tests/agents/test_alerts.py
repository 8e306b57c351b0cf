"""An alert fires once for each crossing, whoever wrote, and closes when its condition ends."""

import pytest
from django.db import transaction
from django.urls import reverse

from agents.alerts.editing import add_alert
from agents.loop import scheduler
from agents.models import Alert, Limits, Run
from agents.teams.exporting import export_workspace
from agents.teams.loading import load_team
from policies.models import Access
from tests.agents.routines.world import add, edit, tasks
from tests.factories import AgentFactory, RunFactory, TableFactory
from tests.scripted import call, play
from workspace.board import update_task
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.members import owner
from workspace.models import Row, Task
from workspace.rows import add_rows, delete_rows, update_row
from workspace.tables import drop_column, find_table, rename_column
from workspace.transfer.importing import import_file
from workspace.transfer.reading import Options
from workspace.undo import undo


@pytest.fixture
def table(db):
    return TableFactory(name="goods", columns=["name", "price", "stock", "shop", "due"])


def alert(when, to=None):
    return add_alert(table=find_table("goods"), when=when, to=to or owner())[0]


def close():
    for task in Task.live.filter(status="todo"):
        update_task(task=task, version=task.version, by=by_owner("Done"), status="done")


def story(when, column, values):
    """Returns, for each value after the first, + if it raised a task, - if it closed one, and else a dot."""
    row, marks = add("goods", name="Kettle", **{column: values[0]}), ""
    alert(when)
    for value in values[1:]:
        if value == "close":
            close()
            continue
        before = Task.live.count(), Task.live.filter(status="todo").count()
        edit(row, **{column: value})
        after = Task.live.count(), Task.live.filter(status="todo").count()
        marks += "+" if after[0] > before[0] else "-" if after[1] < before[1] else "."
    return marks


@pytest.mark.parametrize(
    ("when", "values", "marks"),
    [
        ("price<100", [120, 90, 80, 100, 99], "+.-+"),
        ("price<100", [120, 90, "close", 89, 95, 60], "+..+"),
        ("price<100", [90, 89, 60], ".+"),
        ("price<1.200 €", ["1.300 €", "$900", "1.150 €"], ".+"),
        ("price fell 10%", [100, 95, 90, 95, 91], ".+-."),
        ("price fell 10%", [100, 120, 107, "close", 100, 96], ".+.+"),
        ("price fell 10%", ["100 €", "$50", "n/a", "", "$45"], "...+"),
        ("price rose 5", [10, 14, 15, 12], ".+-"),
        ("price changed", ["", 10, "10.0", 11, "close", 10], "..++"),
        ("price is lowest yet", [10, 12, 10, 9, 11, 9, 8], "..+-.+"),
        ("price fell 10% or price>500", [100, 600, "close", 601, 400], "+.+"),
    ],
)
def test_prices(table, when, values, marks):
    assert story(when, "price", values) == marks


def test_a_restock_is_no_first_value(table):
    assert (
        story("stock became in", "stock", ["", "in", "", "in", "out", "IN", "in", "out", "in"]) == "....+.-+"
    )


def test_the_task_says_what_changed_and_links_to_the_row(table, client, admin_user):
    row = add("goods", name="Kettle", price="1.200 €", shop="https://shop.test/k")
    alert("price fell 10%")
    edit(row, price="1.150 €")
    edit(row, price="999 €")
    task = Task.live.get()
    assert task.title == "Kettle: price went from 1.200 € to 999 €" and "https://shop.test/k" in task.details
    client.force_login(admin_user)
    assert reverse("row", args=[row.pk]) in client.get(reverse("task", args=[task.pk])).text
    delete_rows(versions={row.pk: 3}, by=by_owner("Deleted"))
    assert Task.live.get().result == "It no longer matches “price fell 10%”: it was deleted."


def test_the_lowest_of_a_group(table):
    one, two = (add("goods", name="Kettle", price=price, shop=shop) for price, shop in ((10, "a"), (12, "b")))
    add("goods", name="Lamp", price=1)
    alert("price is lowest per name and stock!=out")
    add("goods", name="Fan", price=2)
    edit(two, price=11)
    assert tasks() == []
    edit(one, stock="out")
    assert "shop: b" in Task.live.get(status="todo").details
    edit(one, stock="in")
    assert "shop: a" in Task.live.get(status="todo").details
    edit(one, name="Lamp")
    assert Task.live.get(status="todo").details.startswith("Lamp (row")
    assert "price: 1." in Task.live.get(status="todo").details


def test_many_rows_at_once_make_one_task_which_undo_takes_back(table, tmp_path):
    alert("new row and price<100")
    (path := tmp_path / "in.csv").write_text(
        "name,price\n" + "".join(f"n{n},{n / 10}\n" for n in range(1200))
    )
    imported = import_file(name="goods", path=path, options=Options())
    assert tasks() == [("1,000 rows of goods match “new row and price<100”", "todo")]
    assert "And 980 more." in Task.live.get().details
    undone = undo(changeset=imported.changeset)
    assert tasks() == []
    undo(changeset=undone.changeset)
    assert len(tasks()) == 1


def test_an_import_that_changes_many_rows_writes_its_task_once(table, tmp_path):
    alert("price fell 10%")
    for price in (100, 50):
        (path := tmp_path / "in.csv").write_text(
            "name,price\n" + "".join(f"n{n},{price}\n" for n in range(30))
        )
        import_file(name="goods", path=path, options=Options(key="name"))
    assert [(task.title[:7], task.version) for task in Task.live.all()] == [("30 rows", 1)]


def test_one_run_makes_one_task_and_it_stays_open_while_a_row_matches(table):
    alert("price<100")
    by = by_owner("Two writes")
    one, two = (add_rows(table=table, rows=[{"price": price}], by=by)[0] for price in (1, 2))
    edit(one, price=200)
    assert tasks() == [("2 rows of goods match “price<100”", "todo")]
    edit(two, price=200)
    assert tasks()[0][1] == "done"


def test_a_write_that_is_rolled_back_leaves_no_trace(table):
    alert("price<100")
    with pytest.raises(KeyboardInterrupt), transaction.atomic():
        add("goods", price=1)
        raise KeyboardInterrupt
    add("goods", price=1)
    assert len(tasks()) == 1


def test_a_date_comes_near_with_no_write(table, time_machine):
    time_machine.move_to("2026-06-01T12:00Z")
    add("goods", name="Tax", due="15.06.2026")
    alert("due<today+7d and due>=today")
    for day, expected in ((8, []), (9, ["todo"]), (10, ["todo"]), (16, ["done"])):
        time_machine.move_to(f"2026-06-{day:02}T12:00Z")
        scheduler.tick()
        assert [status for _, status in tasks()] == expected


def test_it_follows_a_rename_and_tells_of_a_lost_column(table):
    alert("price<100")
    rename_column(column=table.columns[1], name="cost", version=1, by=by_owner("Renamed"))
    add("goods", name="Kettle", cost=5)
    assert export_workspace()["alerts"] == [{"table": "goods", "when": "cost<100"}]
    drop_column(column=find_table("goods").columns[1], version=2, by=(by := by_owner("Dropped")))
    add("goods", name="Lamp")
    assert [title for title, _ in tasks()] == [
        "Kettle matches “cost<100”",
        "The alert “price<100” on goods can't be checked",
    ]
    undo(changeset=by.changeset)
    assert [status for _, status in tasks()] == ["todo", "done"]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("", "Say which rows"),
        ("prise<5", "no column called prise"),
        ("price<cheap", "no amount, date or column"),
        ("price<50 € or", "Nothing follows"),
        ("price under 50", "Write a condition like"),
        ("price fell a lot", "not an amount"),
        ("not price changed", "can't follow"),
        ("price is lowest", "lowest yet"),
        ("price is lowest per name or stock=in", "only with plain"),
    ],
)
def test_an_alert_never_guesses(table, when, message):
    with pytest.raises(Refused, match=message):
        alert(when)


def test_an_agent_gets_only_what_it_may_read_and_the_rows_distrust(table):
    clerk = AgentFactory()
    Access.objects.create(member=clerk.member, kind="table", name="goods", columns=["name", "price"])
    load_team(
        spec={"agents": [], "alerts": [{"table": "Goods", "when": "new row", "to": clerk.name}]}, name="A"
    )
    add_rows(table=table, rows=[{"name": "Kettle", "shop": "Hidden"}], by=by_owner("Read", untrusted=True))
    run = Run.objects.get(agent=clerk)
    assert run.untrusted and "Kettle" in run.task.details and "Hidden" not in run.task.details


def test_an_agent_that_sets_off_its_own_alert_meets_the_limit_on_chains(table):
    Limits.objects.create(pk=1, handoff_depth=2)
    clerk, row = AgentFactory(), add("goods", name="Kettle", price=1)
    alert("price changed", clerk.member)
    run = RunFactory(agent=clerk)
    for price in range(2, 9):
        update = call("table_update", table="goods", row=row.pk, values={"price": price})
        assert play(run, call("table_read", table="goods"), update).status == "done"
        if not (run := Run.objects.filter(status="queued").first()):
            break
    assert (price, [title.split()[0] for title, _ in tasks()]) == (4, ["Stopped", "Kettle:"])


def test_the_page_previews_sets_and_removes(table, client, admin_user):
    client.force_login(admin_user)
    add("goods", name="<b>Kettle", price=5)
    url = reverse("alerts", args=[table.pk])
    assert f"{url}?when=price%3C9" in client.get(reverse("table", args=[table.pk]), {"q": "price<9"}).text
    page = client.get(url, {"when": "price<9"}).text
    assert (
        "1 row matches now" in page
        and "&lt;b&gt;Kettle" in page
        and "price%20fell%2010" in page.replace("+", "%20")
    )
    assert "no column called size" in client.get(url, {"when": "size>1"}).text
    for _ in range(2):
        client.post(url, {"when": "price<9"})
    client.post(reverse("alert_remove", args=[Alert.objects.get().pk]))
    row = Row.objects.get()
    update_row(row=row, values={"price": 1}, version=1, by=by_owner("Typed"))
    assert (tasks(), Alert.objects.count()) == ([], 0)
