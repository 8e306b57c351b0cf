"""A price watch believes only the product that it was set on, and learns from its owner."""

import re

import pytest
from django.urls import reverse

from agents.actions import decisions
from agents.actions.members import find_agent
from policies.models import Access, Approval, Decision
from tests.agents.routines.world import add, column, edit, rows, run, starter, tasks, work
from tests.factories import RuleFactory
from workspace.history import by_owner
from workspace.models import Row, Task
from workspace.tables import drop_column


def shop(price="€79.00", name="Birch Kettle", more=""):
    buy = f"<p class=price>{price}</p><button>Add to cart</button>" if price else ""
    return f"<title>{name} | Hob Shop</title><main><h1>{name}</h1>{buy}{more}</main>"


def club(amount):
    return shop(more=f"<p class=club>Club members: <b>€{amount}</b></p>")


@pytest.fixture
def kettle(web):
    starter("price-watch")
    return add("prices", url=web.put("/kettle", 404))


@pytest.fixture
def check(web, kettle):
    """Runs Watcher on each page in turn, and returns the price after the last."""

    def check(*pages):
        for page in pages:
            web.put("/kettle", page)
            assert (ended := run("Watcher")).status == "done", ended.error
        return column("prices", "price")[0]

    return check


@pytest.fixture
def press(admin_client, kettle):
    """Presses a button on the row's page, and lets the check that follows happen."""

    def press(action, **data):
        url = reverse(f"watch_{action}", args=[find_agent("Watcher").pk, kettle.pk])
        response = admin_client.post(url, data)
        work()
        return response

    return press


@pytest.fixture
def panel(admin_client, kettle):
    return lambda: admin_client.get(reverse("watch_panel", args=[kettle.pk])).text


SUGGESTION = "<div><h2>Milk Pan</h2><p class=price>€22</p><button>Add to cart</button></div>"
STRANGERS = {
    "another product": (shop("€39", "Cork Coasters"), "something else: “Cork Coasters”", "in"),
    "a part of it": (shop("€12", "Birch Kettle Lid"), "something else", "in"),
    "parked": ("<h1>hob.example</h1><p>Buy this domain</p><p class=price>€45</p>", "a parked domain", "in"),
    "a wall": (shop("€15", "Please log in", "<input type=password>"), "a sign-in page", "in"),
    "gone": (shop("", more=f"<p>We no longer sell this.</p>{SUGGESTION}"), "no longer available", "out"),
}


@pytest.mark.parametrize(("page", "words", "stock"), STRANGERS.values(), ids=STRANGERS)
def test_a_page_that_is_something_else_keeps_the_price_and_is_told_once(check, panel, page, words, stock):
    assert (check(shop(), page, page), column("prices", "stock")) == (79, [stock])
    task = Task.live.get()
    assert (task.version, words in task.details, words in panel()) == (1, True, True)
    assert (check(shop("€75")), Task.live.get().status, "Working" in panel()) == (75, "done", True)


def test_a_wall_is_not_believed_at_the_first_check_either(check):
    assert (check(STRANGERS["a wall"][0]), column("prices", "product")) == ("", [""])


def test_accepting_goes_by_the_new_product(check, press, admin_client):
    check(shop(), shop("€3", "Cork Coasters"))
    assert "Accept" in admin_client.get(reverse("watch_troubles"), {"task": Task.live.get().pk}).text
    press("accept")
    [row] = rows("prices")
    assert (row["price"], row["product"], tasks()[0][1]) == (3, "Cork Coasters | Hob Shop", "done")
    assert press("accept").status_code == 400


def test_accepting_covers_only_what_was_seen(check, press, web):
    check(shop(), shop("€39", "Cork Coasters"))
    web.put("/kettle", shop("€30", "Linen Napkins"))
    press("accept")
    assert column("prices", "price") == [79]


def test_changing_the_address_ends_the_trouble(check, press, web):
    check(shop(), shop("€39", "Cork Coasters"))
    assert press("address", address="the other shop").status_code == 400
    press("address", address=web.put("/new", shop("€700", "Birch Urn")))
    assert (column("prices", "price"), tasks()[0][1]) == ([700], "done")
    assert column("prices", "product") == ["Birch Urn | Hob Shop"]


@pytest.mark.parametrize(("odd", "number"), [("€7.90", 7.9), ("€7900", 7900), ("£70", 70)])
def test_a_jump_is_believed_once_two_checks_in_a_row_agree(check, odd, number):
    assert [check(shop(price)) for price in ("€79", odd, "€78", odd, odd)] == [79, 79, 78, 78, number]
    assert tasks() == []


def test_a_sold_out_page_without_a_price_is_out_of_stock(check):
    sold_out = shop("", more="<p class=stock>Sold out</p>")
    assert (check(shop(), *[sold_out] * 3), column("prices", "stock"), tasks()) == (79, ["out"], [])
    assert (check(shop()), column("prices", "stock")) == (79, ["in"])


def test_the_selected_part_is_read_and_never_replaced_in_silence(check, kettle):
    check(club(65))
    edit(kettle, select=".club")
    assert [check(club(65)), check(club(60)), check(shop("€20"))] == [65, 60, 60]
    assert "“.club” matches nothing" in Task.live.get().details
    assert check(shop(more="<p class=club>Ask us</p>")) == 60


@pytest.mark.parametrize("values", [(500, 3, 0), ("v2.9.1", "v3.0.0")])
def test_a_count_or_a_version_is_kept_as_it_is(check, kettle, values):
    edit(kettle, select="#it")
    assert tuple(check(f"<h1>Tool {value}</h1><p id=it>{value}</p>") for value in values) == values


def test_a_typed_price_teaches_where_to_read(check, kettle, panel):
    check(club(65))
    edit(kettle, price="65,00 €")
    assert [check(club(65)), check(club(61)), "Learned" in panel()] == [65, 61, True]
    edit(kettle, price=79)
    assert [check(club(61), club(55)), "Learned" in panel()] == [79, False]


def test_a_typed_price_that_the_page_lacks_stands_until_the_owner_accepts(check, kettle, press):
    check(shop())
    edit(kettle, price="12")
    assert (check(shop(), shop()), "You typed 12" in Task.live.get().details) == ("12", True)
    press("accept")
    assert (column("prices", "price"), tasks()[0][1]) == ([79], "done")


def test_the_price_that_a_new_row_came_with_teaches_nothing(check, kettle):
    edit(kettle, price="65")
    assert (check(club(65), club(65)), tasks()) == (79, [])


def test_a_price_typed_while_the_fetch_waits_is_not_overwritten(check, kettle):
    check(club(65))
    rule = RuleFactory(match="127.0.0.1", decision=Decision.ASK)
    check(club(65))
    edit(kettle, price="65")
    rule.delete()
    decisions.approve(approval=Approval.objects.get())
    work()
    assert check(club(60)) == 60


def test_a_clicked_amount_is_read_from_then_on_and_offered_for_the_shops_other_rows(check, press, panel, web):
    add("prices", url=web.put("/urn", club(70)))
    add("prices", url="https://elsewhere.test/127.0.0.1")
    check(club(65) + "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>")
    shown = press("preview").text
    assert ("<strong>79.00 EUR</strong>" in shown, "<script" in shown) == (True, False)
    press("point", figure=re.search(r'value="(\w+)">€65<', shown)[1])
    assert (column("prices", "price"), "1 other row" in panel()) == ([65, 79, ""], True)
    press("share")
    assert (column("prices", "price"), column("prices", "select")) == ([65, 70, ""], [".club > b"] * 2 + [""])


def test_a_table_without_the_column_works_and_gets_it_when_taught(check, press, kettle):
    table = Row.objects.get().table
    drop_column(column=table.columns[-1], version=table.version, by=by_owner("Dropped"))
    Access.objects.filter(write=False).update(columns=["url", "target"])
    assert check(club(65)) == 79
    assert press("select", select="p[").status_code == 400
    press("select", select=".club")
    assert column("prices", "price") == [65]


def test_showing_the_page_obeys_a_rule_that_denies_it(press, web):
    RuleFactory(match="127.0.0.1", decision=Decision.DENY)
    assert ("A rule keeps Watcher" in press("preview").text, web.answers) == (True, [])


def test_a_page_that_never_gave_a_price_is_not_what_later_ones_are_held_against(check):
    assert (check("<h1>Choose your country</h1>", shop()), tasks()) == (79, [])


def test_a_price_that_is_not_found_can_be_taught_from_the_start(check, kettle):
    page = "<h1>Ferry</h1><table><tr><th>Adults<td>{}</table>"
    edit(kettle, price=14)
    assert check(page.format(14), page.format(14), page.format(15)) == 15


def test_accepting_that_a_product_is_gone_takes_no_suggestions_price(check, press):
    check(shop(), f"<h1>This item is no longer available</h1>{SUGGESTION}")
    press("accept")
    [row] = rows("prices")
    assert (row["product"][:12], row["price"], row["stock"], tasks()[0][1]) == (
        "Birch Kettle",
        79,
        "out",
        "done",
    )


LONG = "Birch Classic Steel Cordless Kettle White"
SKU = '<script type="application/ld+json">{{"@type": "Product", "name": "{}", "sku": "7"}}</script>'


@pytest.mark.parametrize("name", [LONG.replace("Kettle", "Toaster"), "Cork Coasters"])
def test_another_name_with_another_price_is_another_product(check, name):
    def page(price, title):
        return shop(price, title, SKU.format(title) * (name == "Cork Coasters"))

    assert check(page("€79", LONG), page("€55", name)) == 79
    assert name in Task.live.get().details
    assert check(page("€75", name)) == 75


def test_a_product_that_leads_to_its_category_is_not_asked_about(check, web):
    cards = "".join(f"<div><a href=/{n}>Urn {n}</a><span class=price>€{n}9.00</span></div>" for n in (1, 2))
    category = web.put("/kettles", f"<title>Kettles</title><main><h1>Kettles</h1>{cards}</main>")
    assert check(shop(), f'<meta http-equiv=refresh content="0;url={category}">') == 79
    assert ("“Kettles”" in Task.live.get().details, Approval.objects.exists()) == (True, False)


@pytest.mark.parametrize("part", ["0.00 €", "Back in 3 weeks"])
def test_a_selected_price_does_not_turn_into_a_count(check, kettle, part):
    edit(kettle, select=".price", target=50)
    assert check(shop(), shop(part), shop(part)) == 79
    assert f"holds no price, but “{part}”" in Task.live.get().details


def test_a_selected_price_that_loses_its_sign_is_still_confirmed(check, kettle):
    edit(kettle, select=".price")
    assert [check(shop(), shop("1")), check(shop("1"))] == [79, 1]


def test_a_selector_does_not_pass_from_a_sold_out_product_to_a_suggestion(check, kettle):
    edit(kettle, select=".price")
    others = f"<section><h2>You may also like</h2>{SUGGESTION}</section>"
    assert check(shop(), shop("", more=f"<p class=price>Sold out</p>{others}")) == 79
    assert column("prices", "stock") == ["out"]


def test_a_target_that_a_new_currency_has_silenced_is_told(check, kettle):
    check(shop())
    edit(kettle, target=75)
    assert check(*[shop("£70")] * 4) == 70
    assert "Write the target in GBP" in Task.live.get().details
    edit(kettle, target="£60")
    assert (check(shop("£70")), Task.live.get().status) == (70, "done")
