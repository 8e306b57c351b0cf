"""Nothing typed is lost, nothing is done twice, and a message hides nothing."""

from playwright.sync_api import expect

from agents.models import ApiKey
from agents.runs import lifecycle
from policies.models import Approval, Rule
from tests.browser.checks import PHONE
from tests.factories import AgentFactory, RunFactory, TableFactory, TaskFactory
from tests.scripted import call, play
from workspace.models import Row, Task


def held(step, name):
    agent = AgentFactory(name=name)
    run = play(RunFactory(agent=agent, workers=False), step)
    agent.paused = True
    agent.save()
    return run


def only_refusals(errors):
    assert all("400" in error for error in errors)
    errors.clear()


def test_an_answer_outlasts_another_forms_button_a_reload_and_a_refusal(page, console_errors):
    run, _ = held(call("ask", question="Which?"), "Clerk"), TaskFactory(title="Call")
    page.goto("/inbox/")
    answer = page.get_by_label("Your answer to Clerk")
    answer.fill("The green one")
    page.get_by_role("button", name="Done: Call").click()
    expect(page.get_by_text("Marked as done.")).to_be_visible()
    expect(answer).to_have_value("The green one")
    page.reload()
    lifecycle.stop_run(run=run)
    page.get_by_role("button", name="Answer").click()
    expect(page.get_by_role("alert")).to_contain_text("already withdrawn")
    expect(answer).to_have_value("The green one")
    only_refusals(console_errors)


def test_a_double_tap_adds_once_and_leaves_no_draft(page):
    table = TableFactory(name="teas")
    page.goto("/tasks/new/")
    page.locator("[name=title]").fill("Call the shop")
    page.get_by_role("button", name="Add the task").dblclick()
    expect(page.get_by_role("heading", name="Call the shop")).to_be_visible()
    page.goto("/tasks/new/")
    expect(page.locator("[name=title]")).to_have_value("")

    page.goto(f"/tables/{table.pk}/")
    page.get_by_label("name", exact=True).fill("Sencha")
    page.get_by_role("button", name="Add row").dblclick()
    expect(page.get_by_text("Added the row.")).to_be_visible()
    expect(page.locator("#new-row")).to_be_hidden()
    assert (Task.objects.count(), Row.objects.count()) == (1, 1)


def test_on_a_phone_a_message_lies_over_no_card(page, console_errors):
    for name in ("Ann", "Bob"):
        held(call("web_fetch", url=f"https://{name}.test/"), name)
    held(call("ask", question="Which?"), "Cy")
    page.set_viewport_size(PHONE)
    page.goto("/inbox/")
    for name, button, said in (("Bob", "Approve", "Approved."), ("Cy", "Answer", "The answer is empty")):
        page.get_by_role("article", name=name).get_by_role("button", name=button).click()
        expect(message := page.locator(".message", has_text=said)).to_be_in_viewport()
        expect(page.get_by_role("article")).to_have_count(2)
        own = message.bounding_box()
        for card in (one.bounding_box() for one in page.get_by_role("article").all()):
            assert card["y"] >= own["y"] + own["height"] or card["y"] + card["height"] <= own["y"]
    only_refusals(console_errors)
    assert Approval.objects.filter(status="approved").count() == 1


def test_the_rule_form_says_what_is_covered_while_it_is_typed(page):
    TableFactory(name="Orders")
    page.goto("/admin/policies/rule/add/")
    page.get_by_label("Decision").select_option("deny")
    page.get_by_label("Tool").select_option("*")
    for typed, said in (
        ("Ordres", "nothing that exists"),
        ("Orders, Tea", "a rule for each"),
        ("ord*", "the table Orders"),
    ):
        page.get_by_label("Target").fill(typed)
        expect(page.locator("#coverage")).to_contain_text(said)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("heading", name="Rules")).to_be_visible()
    assert Rule.objects.get().match == "ord*"


def test_an_api_key_outlasts_a_form_error(page):
    ApiKey.objects.create(name="Taken", env_var="KEY")
    page.goto("/admin/agents/apikey/add/")
    page.locator("[name=secret]").fill("sk-typed-once")
    for name in ("Taken", "Free"):
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    assert ApiKey.objects.get(name="Free").secret == "sk-typed-once"


def test_a_draft_keeps_its_assignee_and_cancel_gives_it_up(page):
    AgentFactory(name="Ann")
    page.goto("/tasks/new/")
    page.locator("[name=title]").fill("Mine")
    page.get_by_label("For", exact=True).select_option(label="You")
    page.reload()
    expect(page.locator("[name=assignee] :checked")).to_have_text("You")
    page.get_by_role("link", name="Cancel").click()
    page.goto("/tasks/new/")
    expect(page.locator("[name=title]")).to_have_value("")


def test_leaving_an_edited_role_asks_first(page):
    page.goto(f"/admin/agents/agent/{AgentFactory().pk}/change/")
    page.locator("[name=role]").press_sequentially("More.")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Back to the app").click(no_wait_after=True)
    assert asked.value.type == "beforeunload"
