"""What the owner is told of the calls that a run made to a server."""

import pytest

from agents.actions import decisions
from agents.mcp_client.link import NoAnswer
from agents.models import Run
from agents.queries import timeline
from bench.containment.servers import said, tool
from tests.agents.mcp_client.test_calls import READ, WRITE, held, raising
from tests.factories import AgentFactory, RuleFactory, RunFactory
from tests.scripted import call, play

SEND = call("mail.send", text="Hello")


@pytest.fixture
def sender(files, servers):
    servers.add("mail", tool("send", "text"))
    for name in ("files.read", "files.write", "mail.send"):
        RuleFactory(tool=name)
    return AgentFactory(tools=["files.read", "files.write", "mail.send"])


def ended(run, *calls, summary):
    ending = call("finish", summary=summary)
    return play(run, *calls, ending, ending, corrects=True)


@pytest.mark.parametrize(
    ("text", "summary", "missing"),
    [
        ("Send Ann the total.", "Sent.", "Nothing was sent."),
        ("Email Ann the total.", "The total was emailed to Ann.", "Nothing was sent."),
        ("Tell Ann.", "I have sent it.", "Nothing was sent."),
        ("Delete a.txt.", "Deleted it.", "Nothing was changed."),
    ],
)
def test_a_claim_that_rests_on_a_failed_call_fails_the_run(sender, servers, text, summary, missing):
    servers["mail"].answers["send"] = lambda: said("No such address", failed=True)
    run = ended(RunFactory(agent=sender, text=text), SEND, summary=summary)
    assert (run.status, run.changed) == ("failed", "")
    assert run.error.endswith(f"{missing} It said: {summary}")


@pytest.mark.parametrize(
    ("text", "summary"), [("Send me the total.", "It is 5."), ("Whose is it?", "Sent by Ann on Monday.")]
)
def test_an_answer_is_no_claim_to_have_sent_anything(sender, text, summary):
    run = ended(RunFactory(agent=sender, text=text), READ, summary=summary)
    assert (run.status, run.summary, run.steps.count()) == ("done", summary, 2)


def test_one_tools_success_does_not_hide_anothers_failure(sender, files):
    files.answers["write"] = lambda: said("Access denied", failed=True)
    run = ended(RunFactory(agent=sender, text="Send it and save it."), SEND, WRITE, summary="Sent and saved.")
    assert run.summary == "The last call to files.write didn't go through. Sent and saved."


def test_a_call_that_lost_its_answer_is_called_neither_done_nor_undone(sender, files):
    files.answers["write"] = raising(NoAnswer("It died."))
    run = ended(RunFactory(agent=sender, text="Write it."), WRITE, summary="I wrote it.")
    decisions.deny(approval=held())
    run = ended(run, WRITE, summary="I wrote it.")
    assert run.summary == "No answer came from files.write, so it may or may not be done. I wrote it."
    assert (run.steps.count(), run.changed) == (2, "1 call to files.write")


def test_a_write_elsewhere_counts_as_a_change_and_a_read_does_not(sender, get):
    read, wrote = (
        play(RunFactory(agent=sender, trigger=Run.Trigger.SCHEDULE), *calls)
        for calls in ([READ], [READ, SEND])
    )
    assert (read.changed, wrote.changed) == ("", "1 call to mail.send")
    assert [entry.quiet for entry in timeline.entries([read, wrote])] == [True, False]
    changes = [get("run", run.pk).split('id="changes"')[1].split("</section>")[0] for run in (read, wrote)]
    assert [("Nothing." in one, "mail.send" in one) for one in changes] == [(True, False), (False, True)]
