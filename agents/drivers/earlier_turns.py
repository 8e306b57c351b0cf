"""What a run is shown of its conversation: the messages, the calls that worked and the answers.

What was read is left out. It may have changed since, or have left the agent's scope.
"""

from agents.models import Run, Step
from agents.models.runs import OPEN, EarlierTurn
from agents.runs import conversations
from agents.step_format import wire
from agents.step_format.cutting import size
from agents.step_format.wire import Message, message
from agents.tools.context import Context
from agents.tools.tool import TOOLS
from workspace.text import shorten

MAX_TURNS = 6
MAX_STEPS = 6
MAX_TEXT = 2_400
ROOM = 9_000
"""Characters for all the turns, at most: a model on a CPU is slow to read them."""
STOPPED = "I was stopped before I finished."


def carried_into(context: Context, room: int) -> list[EarlierTurn]:
    """Returns the last turns that have ended, oldest first, in about `room` characters."""
    run, turns = context.run, list[EarlierTurn]()
    if run.conversation in (None, run.pk):
        return turns
    ended = conversations.turns_with(run.agent).filter(conversation=run.conversation, pk__lt=run.pk)
    ended = ended.exclude(status__in=OPEN).select_related("changeset", "task__creator")
    longest, room = min(MAX_TEXT, room // 3), min(room, ROOM)
    for earlier in ended[:MAX_TURNS]:
        if earlier.status != Run.Status.DONE and earlier.trigger_text == run.trigger_text:
            continue  # This run is another try at it.
        turn = _turn(context, earlier, longest)
        while turn["steps"] and not turns and _size(turn) > room:
            del turn["steps"][0]
        room -= _size(turn)
        if turns and room < 0:
            break
        turns.insert(0, turn)
    return turns


def messages_of(turn: EarlierTurn) -> list[Message]:
    messages = [message("user", turn["opening"])]
    for step in turn["steps"]:
        messages += [
            wire.step_message(step["thought"], step["tool"], step["args"]),
            wire.result_message(step["result"]),
        ]
    return [*messages, wire.step_message(turn["thought"], "finish", {"summary": turn["answer"]})]


def _size(turn: EarlierTurn) -> int:
    return sum(len(one["content"]) for one in messages_of(turn))


def _turn(context: Context, run: Run, longest: int) -> EarlierTurn:
    done = [step for step in run.steps.filter(status=Step.Status.DONE) if step.tool in context.agent.tools]
    calls = [step for step in done if step.tool != "finish" and size(step.args) <= longest]
    said, began = shorten(run.trigger_text, longest), run.started_at or run.created_at
    task = {"id": run.task.pk, "creator": run.task.creator.name} if run.task else {}
    return EarlierTurn(
        opening=wire.first_message(began.astimezone(context.setup.zone), run.trigger, text=said, **task),
        owners_words=said if run.trusts_trigger else "",
        steps=[
            {
                "thought": step.thought,
                "tool": step.tool,
                "args": step.args,
                "result": wire.TRIMMED if TOOLS[step.tool].reads else step.result,
            }
            for step in calls[-MAX_STEPS:]
        ],
        thought=next((step.thought for step in done if step.tool == "finish"), ""),
        answer=shorten(run.error or run.summary or STOPPED * (run.status != Run.Status.DONE), longest),
        untrusted=run.untrusted or not run.trusts_trigger,
    )
