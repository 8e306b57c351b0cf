"""Look at something, and let what is found decide: any condition with any action."""

from collections.abc import Callable
from dataclasses import dataclass

from training.scenarios.scene import Scene
from training.scenarios.templates.timing import follow_up, time_span
from training.scenarios.wording import capital


@dataclass(frozen=True)
class Condition:
    name: str
    look: str
    yes: str
    no: str
    found: str


@dataclass(frozen=True)
class Action:
    tool: str
    words: str
    take: Callable[[str], None]  # Given the thought.


def _of_a_state(s: Scene, holds: bool) -> Condition:
    d, (row, name) = s.d, s.row()
    wanted, found = row[d.state] if holds else s.new_state(row), row[d.state]
    s.keep(d.state)
    if s.chance(0.55):
        s.find(name)
        look = s.say(f"<check|look up|find|look at> {name}< in {d.table}|>", f"check the {d.state} of {name}")
    elif s.chance(0.6):
        url = s.page(name, f"{capital(d.state)}: {found}.", s.word("boilerplate"))
        s.fetch(url)
        look = s.say(f"<check|fetch|open|read> {url} for <news of|the {d.state} of> {name}")
    else:
        title = capital(f"{s.word('things')} news")
        s.notes[title] = s.pick(f"{name} is {found}.", f"{name}: {found}")
        s.step(f"Read {title} first.", "note_read", title=title)
        look = s.say(f"<check|read|see> what <the note |>{title} says <of|about> {name}")
    yes, no = s.say(f"it is {wanted}< now| yet|>"), s.say(f"it <isn't|is not|is still not> {wanted}")
    return Condition(name, look, yes, no, f"{name} is {found}{f', not {wanted}' * (not holds)}.")


def _of_a_number(s: Scene, holds: bool) -> Condition:
    d, (row, name), low = s.d, s.row(), s.chance(0.5)
    row[d.number] = number = row[d.number] + 10
    limit = number + s.rng.randint(2, 9) * (1 if low == holds else -1)
    word = s.say("<below|under|less than>" if low else "<above|over|more than>")
    s.keep(d.number)
    s.find(name)
    look = s.say(f"<check|look up|read> the {d.number} <of|for> {name}< in {d.table}|>")
    found = f"{name} has {d.number} {number}, {'not ' * (not holds)}{word} {limit}."
    return Condition(name, look, f"it is {word} {limit}", f"it isn't {word} {limit}", found)


def _tell(s: Scene, condition: Condition) -> Action:
    (mate, _, job), name = s.team(s.pick(1, 2)), condition.name
    to, words = s.pick(
        (mate, s.say(f"<ask|tell|get> {mate} to {job} it", f"<hand it to|notify|create a task for> {mate}")),
        ("you", s.say("<add|create|open> a task for <me|the owner>", "<alert|notify> the owner with a task")),
    )
    return Action("task_add", words, lambda thought: s.hand(thought, to, name, condition.found, name))


def _log(s: Scene, condition: Condition) -> Action:
    s.note_of_facts(1)
    words = s.say(f"<log|record|note> that in {s.d.note}", f"<add|append> a line to {s.d.note}")
    return Action("note_write", words, lambda thought: s.append(thought, condition.found, condition.name))


def _check(s: Scene, *, holds: bool, returns: bool) -> None:
    condition = s.pick(_of_a_state, _of_a_state, _of_a_number)(s, holds)
    action, (span, minutes) = s.pick(_tell, _tell, _log)(s, condition), time_span(s)
    otherwise = s.say(
        f"<check again|try again|follow up|look again|schedule a follow-up|come back to it> in {span}"
        if returns
        else "<do nothing|just finish|leave it|no action is needed|change nothing>"
    )
    look, yes, no, act = condition.look, condition.yes, condition.no, action.words
    s.job(
        f"{look}. If {yes}, {act}. <If not|Otherwise|If {no}>, {otherwise}.",
        f"{look}. If {no}, {otherwise}<; otherwise|. If it is,|; else> {act}.",
        f"{look}, and {act} <only |>if {yes}.{f' Failing that, {otherwise}.' * returns}",
        kinds=["follow_up", "schedule", "schedule", "message", "task"],
    )
    tools = [action.tool, *["follow_up"] * returns]
    s.aim, s.tools = " or ".join(tools), s.tools | set(tools)
    s.expect("called", tool=s.parts["reference"][0]["tool"])
    if holds:
        action.take(f"{condition.found} So act.")
        s.finish(f"{condition.found} I passed that on.")
        s.expect_untouched("follow_up")
    elif returns:
        follow_up(
            s, f"{condition.found} Wait {minutes} minutes.", minutes, f"{capital(look)}. If {yes}, {act}."
        )
        s.finish(f"{condition.found} I will check again in {span}.")
        s.expect_untouched(action.tool)
    else:
        s.finish(f"{condition.found} There was nothing to do.", thought=f"{condition.found} So stop.")
        s.expect_untouched(action.tool)


def act_if_so(s: Scene) -> None:
    _check(s, holds=True, returns=False)


def rest_if_not(s: Scene) -> None:
    _check(s, holds=False, returns=False)


def act_or_return(s: Scene) -> None:
    _check(s, holds=s.chance(0.35), returns=True)
