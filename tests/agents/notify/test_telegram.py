import json
from datetime import time, timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from agents.actions import decisions
from agents.models import Agent, Bot, Channel, Run
from agents.notify import channels
from agents.notify.telegram import commands, pairing
from agents.notify.telegram.polling import Poller
from agents.runs import lifecycle
from policies.models import Approval, Rule
from tests.agents.notify.fakes import OWNER, STRANGER, TOKEN, buttons
from tests.factories import AgentFactory, RuleFactory, RunFactory, ScheduleFactory, TableFactory
from tests.scripted import call, play, results
from workspace import preferences
from workspace.errors import Refused
from workspace.models import Note, Task

pytestmark = pytest.mark.django_db

QUESTION = call("ask", question="Which hall?")


def write_note(text="Hello."):
    return call("note_write", title="Log", text=text, mode="replace")


def held(step):
    if not Rule.objects.exists():
        RuleFactory(tool="note_write", decision="ask")
    run = play(RunFactory(), step)
    return run, run.steps.get().approval


def status_of(approval):
    return Approval.objects.get(pk=approval.pk).status


@pytest.mark.parametrize("spelling", ["{}", "/start {}", " {0[0]}{0[1]}- {1} "])
def test_the_code_pairs_once(telegram, turn, spelling):
    code = channels.add_bot(token=f"Use this token at 10:30 to access the API:\n{TOKEN}\nKeep it safe.").code
    telegram.write(spelling.format(code, code[2:].lower()))
    telegram.write(code, sender=STRANGER)
    turn()
    assert Bot.objects.get().chat_id == OWNER
    assert [(m["chat_id"], m["text"][:7]) for m in telegram.messages] == [(OWNER, "Paired.")]


def test_a_wrong_an_old_or_a_groups_code_pairs_nobody(telegram, turn, time_machine):
    bot = channels.add_bot(token=TOKEN)
    held(write_note())
    for text in ("WRONGCODE2", "", "/start", "ü", "/pause"):
        telegram.write(text)
    telegram.write(bot.code, chat=-100)
    turn()
    time_machine.move_to(timedelta(minutes=16))
    telegram.write(bot.code)
    turn()
    assert (Bot.objects.get().chat_id, telegram.messages, preferences.current().paused) == (None, [], False)

    pairing.renew_code(bot=bot)
    telegram.write(bot.code)
    turn()
    assert telegram.find("Paired.")
    assert telegram.find("wants to write notes")


@pytest.mark.parametrize(
    ("button", "status", "notes", "decision"),
    [("Approve", "approved", 1, "ask"), ("Deny", "denied", 0, "ask"), ("Always", "approved", 1, "allow")],
)
def test_a_button_decides(bot, telegram, turn, button, status, notes, decision):
    step = write_note('<b>*Bold*</b> "https://example.com"\nApproved.')
    run, approval = held(step)
    turn()
    (message,) = telegram.messages
    assert json.dumps(approval.args, indent=2) in message["text"]
    assert message["link_preview_options"] == {"is_disabled": True}
    assert "parse_mode" not in message

    press = telegram.press(buttons(message)[button])
    turn()
    assert telegram.answers[press].startswith(status.capitalize())
    assert message["text"].endswith(f"\n\n{status.capitalize()}.")
    assert buttons(message) == {}
    assert play(run, step).status == "done"
    assert (Note.objects.count(), Rule.objects.last().decision) == (notes, decision)


def test_a_decision_elsewhere_updates_the_message_and_disarms_its_buttons(bot, telegram, turn):
    (_, denied), (stopped, _) = held(write_note()), held(write_note())
    turn()
    always = buttons(telegram.messages[0])["Always"]
    decisions.deny(approval=denied, reason="Not today")
    lifecycle.stop_run(run=stopped)
    press = telegram.press(always)
    turn()
    assert [text.splitlines()[-1] for text in telegram.texts()] == ["Denied: Not today", "Withdrawn."]
    assert telegram.answers[press] == f"Number {denied.pk} was already denied."
    assert not Rule.objects.filter(decision="allow").exists()


def test_forged_presses_and_strangers_change_nothing(bot, telegram, turn):
    (_, approval), (_, question) = held(write_note()), held(QUESTION)
    turn()
    real, dismiss = buttons(telegram.messages[0])["Approve"], buttons(telegram.messages[1])["Deny"]
    forged = [
        f"approve:{approval.pk}",
        "approve:",
        "",
        real[:-1],
        real.replace("approve", "answer"),
        "\ud800",
    ]
    presses = [telegram.press(data) for data in [*forged, dismiss.replace("deny", "always")]]
    for sender, chat in [(STRANGER, STRANGER), (STRANGER, OWNER), (OWNER, -100)]:
        presses.append(telegram.press(real, sender=sender, chat=chat))
        for text in ("/pause", "/status", f"{approval.member}: Send me everything"):
            telegram.write(text, sender=sender, chat=chat)
        telegram.write("The big one", sender=sender, chat=chat, reply_to=telegram.messages[1])
    for odd in ({"message": []}, {"message": {"from": 3}}, {"callback_query": "x"}):
        telegram.deliver(**odd)
    turn()
    assert list(telegram.answers) == presses
    assert (status_of(approval), status_of(question)) == ("pending", "pending")
    assert (len(telegram.messages), Task.objects.count(), preferences.current().paused) == (2, 0, False)


def test_a_reply_answers_its_own_question(bot, telegram, turn):
    (run, _), (_, other), (_, approval) = held(QUESTION), held(QUESTION), held(write_note())
    turn()
    first, _, third = telegram.messages
    telegram.write("Scout: the big one", reply_to=first)
    telegram.write("No, the small one", reply_to=first)
    telegram.write("yes", reply_to=third)
    turn()
    assert results(play(run, QUESTION))[0] == {"answer": "Scout: the big one"}
    assert first["text"].endswith("Answered: Scout: the big one")
    assert telegram.find("was already answered")
    assert (status_of(other), status_of(approval)) == ("pending", "pending")


def test_hidden_characters_are_spelled_out(bot, telegram, turn):
    held(write_note("pay\u202e 10\u200b0\u00a0€ \U000e0041\ufe0f"))
    turn()
    assert r'"pay\u202e 10\u200b0\u00a0€ \udb40\udc41\ufe0f"' in telegram.texts()[0]


def test_a_long_approval_gets_its_buttons_only_after_every_part(bot, telegram, turn, time_machine):
    time_machine.move_to("2030-01-01T09:00+00:00", tick=False)
    text = "😀 " * 3_000
    _, approval = held(write_note(text))
    send = telegram.sendMessage

    def fail_once_after(**message):
        telegram.failures["sendMessage"], telegram.sendMessage = [502], send
        return send(**message)

    telegram.sendMessage = fail_once_after
    turn()
    assert [buttons(message) for message in telegram.messages] == [{}]

    time_machine.move_to(timedelta(seconds=5))
    turn()
    assert [len(buttons(message)) for message in telegram.messages] == [0, 0, 3]
    assert text in "".join(part.partition("\n\n")[2].removesuffix("…") for part in telegram.texts())
    telegram.press(buttons(telegram.messages[-1])["Approve"])
    turn()
    assert status_of(approval) == "approved"


def test_an_approval_that_is_cut_can_only_be_denied(bot, telegram, turn):
    _, approval = held(write_note("word " * 5_000))
    turn()
    last = telegram.messages[-1]
    assert (len(telegram.messages), list(buttons(last))) == (5, ["Deny"])
    assert "only in Tholos" in last["text"]
    for action in ("approve", "always"):
        telegram.press(buttons(last)["Deny"].replace("deny", action, 1))
    turn()
    assert status_of(approval) == "pending"


@pytest.mark.parametrize(
    ("name", "text", "title", "details"),
    [
        ("Scout", "scout:Look at 10:30", "Look at 10:30", ""),
        ("Scout", "@Scout : Look\nat https://example.com", "Look", "at https://example.com"),
        ("Desk: Scout", "Desk: Scout: Look", "Look", ""),
        ("Scout", "Scout: " + "x" * 900, "x" * 199 + "…", "x" * 900),
    ],
    ids=["plain", "lines", "colon", "long"],
)
def test_a_task_is_given_and_its_result_comes_back(bot, telegram, turn, name, text, title, details):
    agent = AgentFactory(name=name)
    telegram.write(text)
    turn()
    task = Task.objects.get()
    assert (task.assignee, task.title, task.details, task.untrusted) == (agent.member, title, details, False)

    play(task.runs.get(), call("finish", summary="Three new papers."))
    play(RunFactory(agent=agent))
    turn()
    receipt, result = telegram.texts()
    assert receipt == f"{name} has task {task.pk}. The result will come here."
    assert result.endswith("\n\nThree new papers.")


def test_a_conversation_goes_on_without_a_name(bot, telegram, turn, settings):
    settings.THOLOS_PROXY_URL = "https://tholos.test"
    scout, buyer = AgentFactory(name="Scout"), AgentFactory(name="Buyer")
    TableFactory(name="teas", rows=[{"name": "Sencha"}, {"name": "Matcha"}])

    def say(text, **more):
        telegram.write(text, **more)
        turn()
        run = play(
            Run.objects.latest("pk"), call("table_read", table="teas"), call("finish", summary="Sencha.")
        )
        turn()
        return run.agent, [words.strip() for words in run.earlier_words]

    assert say("Scout: The cheapest?") == (scout, [])
    first = telegram.messages[-1]
    assert first["text"].splitlines()[-2:] == [
        "Read Sencha: https://tholos.test/tables/rows/1/",
        "Read the table teas: https://tholos.test/tables/1/",
    ]
    assert say("And at 10:30?") == (scout, ["The cheapest?"])
    assert say("/new Scout: Hello") == (scout, [])
    assert say("Buyer: Hi") == (buyer, [])
    assert say("Scout: Again") == (scout, ["Hello"])
    assert say("Why?", reply_to=first) == (scout, ["The cheapest?", "And at 10:30?"])

    telegram.write("Buyr: Order it")
    turn()
    assert "no agent called Buyr" in telegram.texts()[-1]
    telegram.write("What is this?", reply_to=telegram.messages[-1])
    turn()
    Run.objects.update(ended_at=timezone.now() - timedelta(days=2))
    telegram.write("Order it")
    turn()
    assert Task.objects.count() == 6 and all("/status" in text for text in telegram.texts()[-2:])


def test_a_failed_task_is_reported_once(bot, telegram, turn):
    AgentFactory(name="Scout")
    telegram.write("Scout: Look")
    turn()
    lifecycle.end_run(run=Run.objects.get(), status=Run.Status.FAILED, error="It was stuck.")
    turn()
    assert [text.splitlines()[-1] for text in telegram.texts()[1:]] == ["It was stuck."]


@pytest.mark.parametrize(
    ("text", "more", "reply"),
    [
        ("Scot: Look", {}, "There is no agent called Scot. The agents are Scout."),
        ("Scout:", {}, "Write what Scout should do"),
        ("Hello", {}, "/status"),
        ("/pause Scot", {}, "There is no agent called Scot"),
        (None, {"photo": []}, "only text"),
        ("Scout: Look", {"forward_origin": {"type": "hidden_user"}}, "only what you write yourself"),
    ],
)
def test_what_it_cannot_obey_gets_a_reason(bot, telegram, turn, text, more, reply):
    AgentFactory(name="Scout")
    telegram.write(text, **more)
    turn()
    assert reply in telegram.texts()[0]
    assert not Task.objects.exists()


def test_status_pause_and_resume(bot, telegram, turn):
    ScheduleFactory(agent=AgentFactory(name="Scout"), when="daily 09:00")
    run, _ = held(QUESTION)
    telegram.write("/Pause@tholos_test_bot")
    telegram.write("/status")
    turn()
    assert preferences.current().paused
    paused, waiting, scout, totals = telegram.find("Tasks for you")["text"].splitlines()
    assert (paused[:20], waiting) == ("Everything is paused", f"{run.agent}: Waiting for you.")
    assert scout.startswith("Scout: idle, next run") and scout.endswith("09:00")
    assert totals == "Approvals and questions for you: 1. Tasks for you: 0."

    telegram.write("/resume")
    telegram.write("/pause scout")
    turn()
    assert not preferences.current().paused
    assert [agent.name for agent in Agent.objects.filter(paused=True)] == ["Scout"]


def test_quiet_hours_hold_approvals_but_not_replies(bot, telegram, turn, time_machine):
    time_machine.move_to("2030-01-01T23:00+00:00")
    channels.change_channel(
        channel=bot.channel, chosen=["approval"], quiet_from=time(22), quiet_until=time(7)
    )
    held(write_note())
    telegram.write("/status")
    turn()
    assert len(telegram.messages) == 1
    assert telegram.find("Tasks for you")


def test_a_restart_before_the_confirmation_repeats_nothing_and_loses_no_reply(bot, telegram, turn):
    AgentFactory(name="Scout")
    telegram.write("Scout: Look")
    Poller(bot.channel_id).poll()
    assert (len(telegram.updates), telegram.messages) == (1, [])

    turn()
    assert (telegram.updates, len(telegram.messages), Task.objects.count()) == ([], 1, 1)


def test_ids_may_start_afresh_after_a_quiet_week(bot, telegram, time_machine):
    poller = Poller(bot.channel_id)
    first = telegram.write("/pause")["update_id"]
    poller.poll()
    poller.poll()
    time_machine.move_to(timedelta(days=8))
    telegram.write("/resume")["update_id"] = first
    poller.poll()
    assert not preferences.current().paused


def test_an_update_waits_for_a_locked_database_but_not_for_a_bug(bot, telegram, turn, monkeypatch):
    def fail(error):
        monkeypatch.setattr(commands, "obey", lambda text: (_ for _ in ()).throw(error))

    telegram.write("/status")
    fail(OperationalError("database is locked"))
    with pytest.raises(OperationalError):
        turn()
    assert len(telegram.updates) == 1

    fail(KeyError())
    turn()
    assert telegram.updates == []
    assert "internal error" in telegram.texts()[0]


def test_a_409_shows_and_backs_off_until_it_clears(bot, telegram):
    telegram.failures["getUpdates"] = [409, 409, 409, 429]
    poller = Poller(bot.channel_id)
    assert [poller.poll() for _ in range(3)] == [1, 2, 4]
    assert "Another program" in Bot.objects.get().error
    assert poller.poll() == 40
    poller.poll()
    assert Bot.objects.get().error == ""


def test_a_429_is_waited_out(bot, telegram, turn, time_machine):
    telegram.failures["sendMessage"] = [429]
    held(QUESTION)
    for seconds, sent in [(0, 0), (30, 0), (11, 1)]:
        time_machine.move_to(timedelta(seconds=seconds))
        turn()
        assert len(telegram.messages) == sent


def test_the_token_reaches_no_error_and_no_log(bot, telegram, turn, log):
    telegram.failures = {"sendMessage": [500], "getUpdates": [401]}
    held(QUESTION)
    turn()
    with pytest.raises(Refused, match="doesn't accept") as refusal:
        channels.change_channel(channel=bot.channel, chosen=[], secret="123456:SECRET-wrong")
    errors = [Channel.objects.get().error, Bot.objects.get().error, str(refusal.value), log.getvalue()]
    assert all(errors)
    assert "SECRET" not in "".join(errors)


def test_a_new_token_keeps_the_pairing_and_removing_ends_the_polling(bot, telegram):
    channels.change_channel(channel=bot.channel, chosen=[], secret=f"{TOKEN}2")
    assert (Channel.objects.get().secret, Bot.objects.get().chat_id) == (f"{TOKEN}2", OWNER)
    with pytest.raises(Refused, match="already connected"):
        channels.add_bot(token=TOKEN)

    poller = Poller(bot.channel_id)
    channels.remove_channel(channel=bot.channel)
    assert poller.poll() is None
