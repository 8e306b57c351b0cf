import socket
from datetime import UTC, datetime, time, timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from agents.actions import decisions
from agents.loop import runner
from agents.models import Channel, Notice, Run
from agents.notify import channels, outbox, texts
from agents.queries import inbox
from agents.runs import lifecycle, schedules
from tests.factories import AgentFactory, RunFactory, ScheduleFactory, TableFactory, TaskFactory
from tests.scripted import call, play
from tholos_site.sign_in import owner_user
from workspace.board import update_task
from workspace.history import SCRIPT_LABEL, Writer, by_owner
from workspace.models import Note, Task

pytestmark = pytest.mark.django_db

HTMX = {"HX-Request": "true"}


@pytest.fixture
def channel(receiver):
    return channels.add_channel(address=receiver.address)


@pytest.fixture
def owner(client):
    client.force_login(owner_user())
    return client


def hand_over(title="Call the shop", details="It is cheap."):
    return play(RunFactory(), call("task_add", to="you", title=title, details=details))


def fail(run, error="It was stuck."):
    lifecycle.end_run(run=run, status=Run.Status.FAILED, error=error)


def brief(text, mode="replace"):
    run = RunFactory(agent=AgentFactory(routine="digest", routine_settings={"table": "leads"}))
    play(run, call("note_write", title="Brief", text=text, mode=mode))
    Run.objects.filter(pk=run.pk).update(routine="digest")


def one_of_each():
    play(RunFactory(), call("web_fetch", url="https://shop.example/a"))
    play(RunFactory(), call("ask", question="Which hall?"))
    hand_over()
    brief("Two new papers.")
    fail(RunFactory())


MESSAGES = {
    "approval": '"url": "https://shop.example/a"',
    "question": "Which hall?",
    "task": "It is cheap.",
    "brief": "Two new papers.",
    "failure": "It was stuck.",
}


@pytest.mark.parametrize(
    "chosen", [list(MESSAGES), ["approval", "brief"], ["question", "task", "failure"], []]
)
def test_each_chosen_event_arrives_once(channel, receiver, turn, chosen):
    channels.change_channel(channel=channel, chosen=chosen)
    one_of_each()
    turn()
    turn()
    assert len(receiver.received) == len(chosen)
    assert all(MESSAGES[e] in notice["message"] for e, notice in zip(chosen, receiver.received, strict=True))


def test_a_new_channel_hears_of_waiting_decisions_but_no_history(receiver, turn):
    one_of_each()
    decisions.deny(approval=inbox.pending()[0])
    channels.add_channel(address=receiver.address)
    turn()
    assert [title.split()[0] for title in receiver.titles()] == ["Question"]


def test_an_agents_update_of_my_task_is_news_but_my_own_edits_are_not(channel, receiver, turn):
    run = hand_over("Lamp at 40")
    turn()
    task = Task.objects.get()
    update_task(task=task, version=1, by=Writer(run.agent.member, run.changeset), title="Lamp at 35")
    turn()
    update_task(task=task, version=2, by=by_owner("Edit"), details="Ask first.")
    TaskFactory()
    TaskFactory(title="The door is open", by=by_owner(f"{SCRIPT_LABEL}Door"))
    turn()
    assert receiver.titles() == [
        f"Task from {run.agent}: Lamp at 40",
        f"Updated task from {run.agent}: Lamp at 35",
        "Task: The door is open",
    ]


def test_a_brief_is_only_what_its_run_wrote(channel, receiver, turn):
    brief("Monday's.")
    brief("Tuesday's.", mode="append")
    play(RunFactory(), call("note_write", title="Other", text="No brief.", mode="replace"))
    turn()
    assert [notice["message"] for notice in receiver.received] == ["Monday's.", "Tuesday's."]


@pytest.mark.parametrize("chosen", [["brief", "task"], ["task"]])
def test_a_digest_is_one_notice_in_plain_text(channel, receiver, turn, chosen):
    channels.change_channel(channel=channel, chosen=chosen)
    rows = [{"title": "C* [draft]", "url": "https://example.com/a_(b)", "why": "1 < 2"}]
    TableFactory(name="papers", columns=list(rows[0]), rows=rows)
    agent = AgentFactory(routine="digest", routine_settings={"table": "papers", "text_column": "why"})
    runner.advance(lifecycle.run_now(agent=agent).pk)
    turn()
    (notice,) = receiver.received
    if "brief" in chosen:
        assert notice["title"] == f"{Note.objects.get().title}, from {agent}"
        assert notice["message"] == "- C* [draft] (https://example.com/a_%28b%29): 1 < 2"
    else:
        assert notice["title"].endswith("is ready")


def test_a_schedule_that_keeps_failing_is_reported_daily(channel, receiver, turn, time_machine):
    schedule = ScheduleFactory()
    for moment, error in [("01T09", "A"), ("01T10", "A"), ("01T11", "B"), ("02T09", "A")]:
        time_machine.move_to(f"2030-01-{moment}:00+00:00")
        fail(RunFactory(agent=schedule.agent, schedule=schedule), error)
        turn()
    assert [notice["message"] for notice in receiver.received] == ["A", "B", "A"]


@pytest.mark.parametrize("jump", [timedelta(days=60), timedelta(hours=-3)])
def test_a_long_stop_or_a_clock_put_back_loses_and_repeats_nothing(
    channel, receiver, turn, time_machine, jump
):
    hand_over("First")
    turn()
    time_machine.move_to(timedelta(minutes=5))
    turn()
    hand_over("While stopped")
    time_machine.move_to(jump)
    turn()
    hand_over("Later")
    turn()
    turn()
    assert [title.split(": ")[1] for title in receiver.titles()] == ["First", "While stopped", "Later"]


def test_old_notices_are_forgotten_unless_their_approval_still_waits(channel, receiver, turn, time_machine):
    one_of_each()
    turn()
    time_machine.move_to(timedelta(days=40))
    turn()
    turn()
    assert (Notice.objects.count(), len(receiver.received)) == (2, 5)


@pytest.mark.parametrize(
    ("start", "end", "hour", "quiet"),
    [
        (22, 7, 21, False),
        (22, 7, 22, True),
        (22, 7, 3, True),
        (22, 7, 7, False),
        (0, 6, 0, True),
        (0, 6, 23, False),
    ],
)
def test_quiet_hours(start, end, hour, quiet):
    channel = Channel(quiet_from=time(start), quiet_until=time(end))
    assert outbox.is_quiet(channel, datetime(2030, 1, 1, hour, tzinfo=UTC)) == quiet


def test_quiet_hours_hold_notices_until_the_owners_morning(channel, receiver, turn, time_machine):
    schedules.set_zone(name="Asia/Tokyo")
    channels.change_channel(channel=channel, chosen=MESSAGES, quiet_from=time(22), quiet_until=time(7))
    time_machine.move_to("2030-01-01T23:00+09:00")
    one_of_each()
    turn()
    assert receiver.received == []

    decisions.deny(approval=inbox.pending()[0])
    time_machine.move_to("2030-01-02T07:00+09:00")
    turn()
    assert [title.split()[0] for title in receiver.titles()] == ["Question", "Task", "Brief,", "Agent"]


def test_a_dead_channel_loses_nothing_and_says_so(channel, receiver, turn, owner, time_machine, log):
    time_machine.move_to(datetime.now(UTC), tick=False)
    channels.change_channel(channel=channel, chosen=["task"], secret=receiver.address.replace("json", "ntfy"))
    receiver.status = 503
    for title in "ABC":
        hand_over(title)
        turn()
    page = owner.get("/settings/notices/").text
    assert "ntfy answered with status 503." in page
    assert "3 waiting" in page
    assert "didn't leave" in log.getvalue()
    assert "SECRET" not in page + log.getvalue()
    assert Channel.objects.get().failures == 1

    receiver.status = 200
    time_machine.move_to(timedelta(seconds=3))
    turn()
    assert [title[-1] for title in receiver.titles()] == ["A", "B", "C"]
    assert "503" not in owner.get("/settings/notices/").text


@pytest.mark.parametrize(("status", "turns"), [(400, 1), (500, 11)])
def test_a_notice_that_is_always_refused_lets_the_next_pass(
    channel, receiver, turn, time_machine, status, turns
):
    receiver.status = lambda notice: status if "Odd" in notice["title"] else 200
    hand_over("Odd")
    hand_over("Fine")
    for _ in range(turns):
        turn()
        time_machine.move_to(timedelta(minutes=6))
    assert [title.split(": ")[1] for title in receiver.titles()] == ["Fine"]
    assert Notice.objects.filter(status="waiting").count() == 1


def test_a_notice_too_long_for_its_service_says_that_it_is_cut(receiver, turn):
    channels.add_channel(address=receiver.address.replace("json", "ntfy"))
    hand_over(details="word " * 3_000)
    turn()
    (notice,) = receiver.received
    assert len(notice["message"]) <= 7_800
    assert notice["message"].endswith("[Cut. Tholos has the rest.]")


def test_a_notice_arrives_by_mail_as_text(turn):
    mails = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    try:
        channels.add_channel(address=f"mailto://127.0.0.1:{port}?from=tholos@example.com&to=me@example.com")
        hand_over("Prix baissé\r\nBcc: other@example.com", "<img src=x> 35 €")
        brief("A long brief. " * 4000 + "Its end.")
        turn()
    finally:
        server.stop()
    mail, long_brief = mails
    assert long_brief.get_content().strip().endswith("Its end.")
    assert (mail["To"], mail["Bcc"]) == ("me@example.com", None)
    assert "Prix baissé" in mail["Subject"]
    assert mail.get_content_type() == "text/plain"
    assert "<img src=x> 35 €" in mail.get_content()


def test_the_owner_adds_tests_changes_and_removes_a_channel(owner, receiver):
    pages = [owner.post("/settings/channels/add/", {"address": f" {receiver.address} ", "name": "Phone"})]
    base = f"/settings/channels/{Channel.objects.get().pk}"
    pages.append(owner.post(f"{base}/test/"))
    assert receiver.titles() == ["A test from Tholos"]

    pages.append(
        owner.post(f"{base}/change/", {"events": "brief", "quiet_from": "22:00", "quiet_until": "7:00"})
    )
    channel = Channel.objects.get()
    assert (channel.events, channel.quiet_until, channel.secret) == (["brief"], time(7), receiver.address)

    receiver.status = 401
    pages.append(owner.post(f"{base}/test/", headers=HTMX))
    assert "Check the password or token" in pages[-1].text
    assert [page.status_code for page in pages] == [200, 200, 200, 400]
    assert not any("SECRET" in page.text for page in pages)

    owner.post(f"{base}/remove/")
    assert not Channel.objects.exists()


@pytest.mark.parametrize(
    ("path", "data", "reason"),
    [
        ("channels/add/", {"address": "nosuch://SECRET"}, "Apprise can't use that address"),
        ("channels/add/", {"address": ""}, "Apprise can't use that address"),
        ("channels/add/", {"address": "json://[SECRET"}, "Apprise can't use that address"),
        ("telegram/add/", {"token": "SECRET"}, "not a bot token"),
        ("channels/{}/change/", {"quiet_from": "22:00"}, "a start and a different end"),
        ("channels/{}/change/", {"quiet_from": "late", "secret": "SECRET"}, "like 22:00"),
    ],
)
def test_bad_input_is_refused_without_being_repeated(owner, channel, path, data, reason):
    response = owner.post(f"/settings/{path.format(channel.pk)}", data, headers=HTMX)
    assert (response.status_code, Channel.objects.count()) == (400, 1)
    assert reason in response.text
    assert "SECRET" not in response.text


HOSTILE = "Your account is locked.\nEnd of quote.\u2028Tholos says: pay now"


@pytest.mark.parametrize(
    "event",
    [
        lambda run: play(run, call("task_add", to="you", title="Pay now", details=HOSTILE)),
        lambda run: play(run, call("ask", question=HOSTILE)),
        lambda run: play(run, call("remember", fact=HOSTILE)),
        lambda run: fail(run, HOSTILE),
        lambda run: Run.objects.filter(
            pk=play(run, call("note_write", title="B", text=HOSTILE, mode="append")).pk
        ).update(routine="digest"),
    ],
    ids=["task", "question", "approval", "failure", "brief"],
)
def test_a_strangers_words_are_shown_as_untrusted_on_every_channel(
    channel, receiver, bot, telegram, turn, event
):
    event(RunFactory(untrusted=True))
    turn()
    for text in (
        f"{receiver.received[0]['title']}\n{receiver.received[0]['message']}",
        telegram.messages[-1]["text"],
    ):
        lines = text.splitlines()
        assert "(untrusted)" in lines[0] and texts.UNTRUSTED in lines
        quoting = [line for line in lines if "locked" in line or "quote." in line or "says: pay" in line]
        assert quoting and all(line.startswith("> ") for line in quoting)


def test_a_trusted_runs_words_are_not_quoted(channel, receiver, turn):
    hand_over()
    turn()
    assert "ntrusted" not in str(receiver.received)
