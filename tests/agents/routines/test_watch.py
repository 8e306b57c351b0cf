"""Watch keeps prices and pages up to date, and tells the owner once."""

from datetime import timedelta
from decimal import Decimal

import pytest

from agents.actions import decisions
from agents.actions.run_undo import undo_run
from agents.llm.servers import lane_of
from agents.models import Run
from agents.queries import inbox
from agents.routines.amounts import Amount, amount_in
from agents.routines.watch import checking
from agents.teams.loading import load_team
from policies.models import Approval, Decision
from tests.agents.routines.world import add, column, edit, model, product, rows, run, starter, tasks, work
from tests.factories import AgentFactory, ModelServerFactory, RuleFactory, TableFactory
from tests.scripted import call
from workspace import clock
from workspace.board import update_task
from workspace.history import by_owner, history_of
from workspace.models import Row, Task


@pytest.fixture
def kettle(web):
    starter("price-watch")
    return add("prices", product="Kettle", url=web.put("/kettle", 404), target=290)


@pytest.fixture
def check(web, kettle):
    """Runs Watcher on each price or page in turn."""

    def check(*pages):
        for page in pages:
            web.put("/kettle", product(page) if isinstance(page, int) and page < 400 else page)
            ended = run("Watcher")
            assert ended.status == "done", ended.error
        return ended

    return check


def test_one_task_is_raised_at_the_target_and_updated_at_a_lower_price(check, kettle):
    check(310)
    assert tasks() == []
    check(283, 283)
    assert (tasks(), Task.live.get().version) == ([("Kettle is at 283 EUR", "todo")], 1)
    check(270)
    assert tasks() == [("Kettle is at 270 EUR", "todo")]
    price = str(kettle.table.columns[2].pk)
    assert [c.after[price] for c in list(history_of(kettle)) if price in c.after] == [310, 283, 270]


def test_a_closed_alert_fires_again_after_a_clear_fall_or_a_new_crossing(check):
    check(290)
    update_task(task=Task.live.get(), version=1, by=by_owner("Done"), status="done")
    check(289, 500, 285)
    assert len(tasks()) == 1
    check(291, 280)
    update_task(task=Task.live.last(), version=1, by=by_owner("Done"), status="done")
    check(200, 300)
    assert tasks() == [(f"Kettle is at {price} EUR", "done") for price in (290, 280, 200)]


def test_what_is_out_of_stock_raises_no_alert_until_it_is_back(check):
    check(product(200, stock="OutOfStock"))
    assert (tasks(), column("prices", "stock")) == ([], ["out"])
    check(200)
    assert len(tasks()) == 1


@pytest.mark.parametrize(
    ("typed", "currency", "alerts"),
    [
        ({"target": "290 €"}, "USD", 0),
        ({"currency": "eur"}, "USD", 0),
        ({"currency": "€"}, "EUR", 1),
        ({"target": "$290"}, "CAD", 1),
        ({"target": "1.299,00"}, "EUR", 1),
        ({"target": ""}, "EUR", 0),
    ],
)
def test_only_the_targets_currency_raises_an_alert(check, kettle, typed, currency, alerts):
    edit(kettle, **typed)
    check(product(283, currency), product(282, currency))
    assert (len(tasks()), column("prices", "currency")) == (alerts, [currency])


def test_a_bare_target_stays_in_the_currency_that_the_shop_first_used(check):
    ended = check(310, product(250, "GBP"), product(240, "GBP"))
    assert (tasks(), "priced in GBP and its target in EUR" in ended.summary) == ([], True)


def test_a_changed_target_counts_although_the_page_is_unchanged(check, kettle, web):
    check(310)
    edit(kettle, target="320")
    check(310)
    assert (web.answers[-1][1], len(tasks())) == (304, 1)


@pytest.mark.parametrize("page", [500, 403, "<html><h1>Kettle</h1><p>Ask us for a quote.</p></html>"])
def test_a_failed_check_changes_nothing_and_three_raise_one_task(check, page):
    check(310)
    before = rows("prices")
    check(page, page)
    assert tasks() == []
    check(page, page)
    assert (rows("prices"), tasks()) == (before, [("Can't read Kettle", "todo")])
    check(310)
    assert tasks() == [("Can't read Kettle", "done")]


def test_an_unreadable_target_or_address_is_named(check, kettle):
    edit(kettle, target="cheap")
    add("prices", product="Toaster", url="the shop in town")
    summary = check(283).summary
    assert ("“cheap”, is not an amount" in summary, "“the shop in town”" in summary) == (True, True)
    assert (column("prices", "price"), tasks()) == ([283, ""], [])


def test_undo_puts_back_the_alert_state(check):
    undo_run(run=check(310, 283))
    assert (tasks(), column("prices", "price")) == ([], [310])
    check(283)
    assert (len(tasks()), column("prices", "price")) == (1, [283])


def test_every_page_of_a_long_table_is_checked_and_named(web, monkeypatch):
    monkeypatch.setattr(checking, "ROWS_AT_ONCE", 2)
    starter("price-watch")
    for price in range(1, 6):
        add("prices", url=f" {web.put(f'/{price}', product(f'{price}.5'))} ")
    with model() as judge:
        run("Watcher")
    assert (column("prices", "price"), judge.requests) == ([1.5, 2.5, 3.5, 4.5, 5.5], [])
    assert set(column("prices", "product")) == {"Kettle"}


def test_an_approval_decided_later_uses_the_row_as_it_is_then(check, kettle):
    RuleFactory(match="127.0.0.1", decision=Decision.ASK)
    check(310, 310)
    edit(kettle, target=320)
    decisions.approve(approval=Approval.objects.get())
    work()
    assert (column("prices", "price"), len(tasks())) == ([310], 1)


def test_a_target_fires_as_soon_as_the_owner_raises_it(check, kettle):
    check(310)
    edit(kettle, target="1.299")
    assert tasks() == [("Kettle is at 310 EUR", "todo")]


@pytest.mark.parametrize("query", ["state!=bought", "now= state!=bought", "(now= or now>7) and state="])
def test_a_watch_with_other_column_names_and_a_query_keeps_to_them(web, query):
    TableFactory(name="gear", columns=["link", "what", "now", "in", "aim", "state"])
    names = {
        "url": "link",
        "name": "what",
        "price": "now",
        "currency": "in",
        "target": "aim",
        "stock": "",
        "checked": "",
    }
    settings = {f"{role}_column": name for role, name in names.items()} | {
        "table": "gear",
        "query": query,
    }
    load_team(
        spec={
            "agents": [
                {"name": "W", "role": "You watch.", "tools": [], "routine": {"kind": "watch", **settings}}
            ]
        },
        name="W",
    )
    RuleFactory(match="127.0.0.1")
    for aim in ("9 €", "9 USD"):
        add("gear", link=web.put("/k", product(5)), aim=aim)
    add("gear", now=1, aim=9, state="bought")
    assert "1 new price at the target" in run("W").summary
    assert tasks() == [("Kettle is at 5 EUR", "todo")]


def sizes(small, large):
    return product(0, Small=small, Large=large)


def test_the_model_chooses_among_the_candidates_once(check):
    with model() as judge:
        check(sizes(100, 310), sizes(90, 280))
    [request] = judge.requests
    update = request["response_format"]["json_schema"]["schema"]["anyOf"][1]["properties"]["args"]
    assert update["properties"]["values"]["properties"]["price"] == {"type": "number", "enum": [100, 310]}
    assert (column("prices", "price"), tasks()) == ([280], [("Kettle is at 280 EUR", "todo")])


MADE_UP = call("table_update", table="prices", row=1, values={"price": 1})


@pytest.mark.parametrize(
    "replies", [[call("ask", question="?")], [MADE_UP] * 2, [lambda h: h.reply("", 503)]]
)
def test_a_doubt_that_the_model_does_not_settle_goes_to_the_owner(check, replies):
    with model(*replies):
        check(sizes(100, 310), sizes(100, 310))
    assert "2. 310 EUR: " in Approval.objects.get().args["question"]
    assert column("prices", "price") == [""]


@pytest.mark.parametrize("answer", ["2", "#2.", "310,00 €", "the LARGE one"])
def test_with_no_model_the_owners_answer_is_remembered(check, web, answer):
    check(sizes(100, 310))
    web.put("/kettle", sizes(100, 305))
    decisions.answer(approval=Approval.objects.get(), text=answer)
    work()
    assert column("prices", "price") == [305]
    check(sizes(90, 300))
    assert (column("prices", "price"), Approval.objects.count(), tasks()) == ([300], 1, [])


def test_an_unclear_answer_is_asked_again_and_none_is_not(check):
    check(sizes(100, 310))
    for text in ("yes", "None of them"):
        decisions.answer(approval=inbox.pending().get(), text=text)
        work()
    assert "you chose none" in check(sizes(90, 310)).summary
    assert (inbox.pending().count(), column("prices", "price")) == (0, [""])


def test_typing_a_candidates_price_corrects_the_choice(check, kettle):
    with model():
        check(sizes(100, 310))
        edit(kettle, price="100")
        check(sizes(100, 310), sizes(95, 100))
    assert column("prices", "price") == [95]


def test_another_variants_price_never_stands_in_for_the_chosen_one(check):
    check(sizes(100, 310))
    decisions.answer(approval=Approval.objects.get(), text="2")
    work()
    check(product(0, Small=100))
    assert (column("prices", "price"), tasks(), inbox.pending().count()) == ([310], [], 1)


def test_clear_prices_are_written_while_a_doubt_queues_for_the_model(web, kettle):
    server = ModelServerFactory(base_url=web.url)
    other = run("Watcher")
    Run.objects.filter(pk=other.pk).update(lane=lane_of(server), slot=0)
    web.put("/kettle", sizes(100, 310))
    add("prices", url=web.put("/clear", product(5)))
    assert (run("Watcher").status, column("prices", "price")) == ("queued", ["", 5])


@pytest.fixture
def look(web):
    TableFactory(name="pages", columns=["product", "url", "checked", "change"])
    add("pages", product="Hours", url=web.put("/hours", 404))
    AgentFactory(name="Lookout", routine="watch", routine_settings={"table": "pages", "look_for": "changes"})
    RuleFactory(match="127.0.0.1")

    def look(text, menu="Home"):
        web.put("/hours", f"<html><nav>{menu}</nav><h1>Hours</h1><p>{text}</p></html>")
        return run("Lookout")

    return look


def test_a_changed_page_gives_one_task_with_the_differences(look):
    look("Open at 9")
    look("Open at 9", menu="Sale!")
    assert tasks() == []
    for text in ("Open at 10", "Open at 10", "Closed"):
        look(text)
    assert (tasks(), column("pages", "change")) == ([("Hours changed", "todo")], ["- Open at 10\n+ Closed"])
    details = Task.live.get().details
    assert details.index("+ Closed") < details.index("- Open at 9\n+ Open at 10")
    assert Row.live.get().cells.get(column__name="change").untrusted


def test_an_undone_change_is_reported_again(look):
    look("Open at 9")
    undo_run(run=look("Open at 10"))
    look("Open at 10")
    assert tasks() == [("Hours changed", "todo")]


@pytest.mark.parametrize(
    ("typed", "number", "sign"),
    [
        (289.99, "289.99", ""),
        ("290 €", "290", "EUR"),
        ("1.299,00", "1299", ""),
        ("$1,299.50", "1299.5", "$"),
        ("1\u00a0299,-", "1299", ""),
        ("under 19,99 Euro", "19.99", "EUR"),
        ("<= cad 45", "45", "CAD"),
        ("CHF 1'200", "1200", "CHF"),
    ],
)
def test_targets_are_read_as_people_type_them(typed, number, sign):
    assert amount_in(typed) == Amount(Decimal(number), sign)


@pytest.mark.parametrize("typed", ["cheap", "10%", "200-300", "290 or 280", True, -5, "-5"])
def test_what_is_not_one_amount_is_no_target(typed):
    assert amount_in(typed) is None


def test_a_prices_history_links_to_its_own_page(web):
    starter("price-watch")
    urls = [web.put(f"/{number}", product(number)) for number in (5, 6)]
    added = [add("prices", url=url) for url in urls]
    run("Watcher")
    assert [list(history_of(row))[-1].source for row in added] == urls


@pytest.mark.parametrize("page", [product(310), product(310) + "<p>New text."], ids=["unchanged", "changed"])
def test_undoing_an_old_check_keeps_a_price_that_a_newer_one_confirmed(check, page):
    check(320)
    old = check(310)
    clock.pin(clock.now() + timedelta(days=1))
    newer = check(page)
    undo_run(run=old)
    assert column("prices", "price") == [310]
    undo_run(run=newer), undo_run(run=old)
    assert column("prices", "price") == [320]


def test_a_page_without_a_price_is_not_called_unreachable(check, web):
    assert f"Found no price on {web.url}/kettle" in check("<title>About</title><p>We make kettles.").summary
