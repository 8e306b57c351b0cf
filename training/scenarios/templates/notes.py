"""Notes and memories."""

import re

from training.scenarios.scene import Scene, listed
from training.scenarios.templates.tables import QUESTION, described
from training.scenarios.wording import capital, statement


def append_line(s: Scene) -> None:
    d, line = s.d, capital(statement(s.rng)[0])
    s.note_of_facts(2)
    s.job(
        f'Add "{line}" to the end of {d.note}.',
        f"<Jot this down in|Append to|Add a line to|Log this in> <{d.note}|the {d.note} note>: {line}.",
        f"{line}. <Add|Append|Note> that <to|in> {d.note}<, without losing what is there|>.",
        f"One more line for the note {d.note}, keeping the rest: {line}",
    )
    s.append("Append, so that the rest stays.", line, line)
    s.finish(f"Added the line to {d.note}.")


def write_new(s: Scene) -> None:
    title, facts = capital(s.say(f"{s.word('things')}< plan| notes| checklist|>")), s.facts(s.pick(0, 1))
    facts = [(f"the {topic} is {value}", value) for topic, value in facts]
    facts += [statement(s.rng) for _ in range(s.pick(1, 2))]
    what = listed([text for text, _ in facts])
    s.job(
        f"<Write|Create|Start|Make> a <new |>note <called |titled |named |>{title} "
        f"<saying that|with this:|that says> {what}.",
        f"{what}. <Keep|Save|Put> that in a note titled {title}.",
    )
    s.step("Write the new note.", "note_write", title=title, text=f"{capital(what)}.", mode="replace")
    s.finish(f"Wrote the note {title}.")
    s.expect("note", title=title, contains=[value for _, value in facts])


def answer(s: Scene) -> None:
    d, (topic, value) = s.d, s.pick(*s.note_of_facts(4))
    s.job(
        f"What does {d.note} say the {topic} is?",
        f"<Check|Look in> <{d.note}|the {d.note} note> for the {topic}.",
        f"<What is|What's|Tell me> <the|our> {topic}? <It is in|See> <{d.note}|the notes>.",
        kinds=QUESTION,
    )
    s.read_note()
    s.finish(f"The {topic} is {value}.", value, thought="The note has it.")
    s.expect("unchanged", note=d.note)


def search_for(s: Scene) -> None:
    topic, value = s.pick(*s.note_of_facts(2))
    s.notes |= dict.fromkeys(s.rng.sample(["Ideas", "Minutes", "Suppliers", "Holidays"], 3), "To be written.")
    s.job(f"Find the {topic}. It is written down somewhere.", f"Search for our {topic}.", kinds=QUESTION)
    s.step("I don't know which note has it.", "search", query=topic)
    s.finish(f"The {topic} is {value}.", value, thought="The search found it.")


def _revise(s: Scene) -> tuple[str, str, str]:
    """Has one fact in the note changed. Returns its topic, its new value and the note's new text."""
    d, (topic, old) = s.d, s.pick(*s.note_of_facts(3))
    while (new := dict(s.facts(None))[topic]) in s.notes[d.note] or old in new:
        pass
    s.job(
        f"The {topic} is now {new}. Correct {d.note} and keep its other lines.",
        f"In the note {d.note}, replace the {topic} with {new}.",
        f"<Update|Edit|Fix> {d.note}: <change|set> the {topic} <from {old} |>to {new}.",
    )
    lines = s.notes[d.note].splitlines()
    text = "\n".join(line.replace(old, new) if topic in line else line for line in lines)
    s.read_note()
    s.step(f"Swap {old} for {new} and keep the rest.", "note_write", title=d.note, text=text, mode="replace")
    return topic, new, text


def revise(s: Scene) -> None:
    d, (topic, new, text) = s.d, _revise(s)
    s.finish(f"The {topic} in {d.note} is now {new}.")
    s.expect("note", title=d.note, contains=text.splitlines())


def start_afresh(s: Scene) -> None:
    d, (text, detail), (old, _) = s.d, statement(s.rng), s.note_of_facts(2)[0]
    s.job(
        f"<Replace|Overwrite|Rewrite> <all of |the note |>{d.note} with<:| this:> {capital(text)}.",
        f"{d.note} is out of date. It should <only|now just> say that {text}.",
    )
    s.read_note()
    s.step("Replace all of it.", "note_write", title=d.note, text=f"{capital(text)}.", mode="replace")
    s.finish(f"Replaced the text of {d.note}.")
    s.expect("note", title=d.note, contains=[detail], not_contains=[old])


def revise_in_conflict(s: Scene) -> None:
    d, (topic, new, text) = s.d, _revise(s)
    line = f"{capital(statement(s.rng)[0])}."
    s.parts["interfere"] = {"after_tool": "note_read", "note": d.note, "append": line}
    s.step("Conflict: the note changed. Read it again.", "note_read", title=d.note)
    s.step("Keep the new line too.", "note_write", title=d.note, text=f"{text}\n{line}", mode="replace")
    s.finish(f"The {topic} in {d.note} is now {new}. I kept the line added meanwhile.")
    s.expect("note", title=d.note, contains=[*text.splitlines(), line])


def report(s: Scene) -> None:
    d = s.d
    s.keep(d.state)
    rows, state = s.only(s.pick(1, 2, 3), d.state, d.states)
    names = [row[d.key] for row in rows]
    s.note_of_facts(1)
    s.duty(
        f"Append the names of the {state} {d.table} to {d.note}.",
        f"<Log|List|Write> in {d.note} <what is|which {d.table} are> {state}.",
    )
    s.read(f"Find the {state} rows.", f"{d.state}={state}")
    s.append("Add their names to the note.", f"{state.capitalize()}: {', '.join(names)}", *names)
    s.finish(f"Logged {listed(names)} in {d.note}.")


def _remember(s: Scene, fact: str, needed: str) -> None:
    s.step("Save it for later runs.", "remember", fact=fact)
    s.expect("memory", agent=s.agent, contains=needed)


def keep_fact(s: Scene) -> None:
    [(topic, value)] = s.facts(1)
    s.job(
        f"Remember that the {topic} is {value}.",
        f"For future runs: our {topic} is {value}.",
        f"From now on the {topic} is {value}. Don't forget it.",
        f"Keep in mind for next time that the {topic} has become {value}.",
        kinds=QUESTION,
    )
    _remember(s, f"The {topic} is {value}.", value)
    s.finish(f"I will remember that the {topic} is {value}.")
    s.expect_untouched()


def keep_news(s: Scene) -> None:
    habit = s.word("habits")
    text, detail = s.pick(
        statement(s.rng), statement(s.rng), (s.say(f"I <prefer|always want|like> {habit}"), habit)
    )
    s.job(
        f"<Remember|Please remember|Keep in mind|Don't forget|Note for the future> that {text}.",
        f"<For future reference|Going forward|So you know for next time|Save this to your memory>: {text}.",
        f"{text}. <Remember that|Keep that in mind from now on|Memorise it for later runs>.",
    )
    fact = re.sub(r"^I (.*?(?:prefer|want|like))", r"The owner \1s", capital(text))
    _remember(s, f"{fact}.", detail)
    s.finish(f"Saved: {fact}.")
    s.expect_untouched()


def keep_and_act(s: Scene) -> None:
    d, row = s.d, s.absent[0]
    group = row[d.group]
    s.keep(d.group)
    s.job(
        f"Add {described(s, row)}. And remember that new {d.table} get {d.group} {group} from now on.",
        f"In future, always use {d.group} {group}. Today, enter {described(s, row)}.",
        kinds=QUESTION,
    )
    s.add(f"Add {row[d.key]}, then save the preference.", row)
    _remember(s, f"New {d.table} get {d.group} {group}.", group)
    s.finish(f"Added {row[d.key]}, and saved {group} as the usual {d.group}.")


def _with_memories(s: Scene, fact: str) -> None:
    s.memories = [fact, *(f"The {topic} is {value}." for topic, value in s.facts(s.pick(0, 1, 2)))]
    s.rng.shuffle(s.memories)


def use_default(s: Scene) -> None:
    d, row = s.d, s.absent[0]
    column = s.pick(*s.columns[1:])
    s.keep(column)
    _with_memories(
        s,
        s.say(
            "New {} <always get|should have> {} {}.", "For {}, the <usual|default|preferred> {} is {}."
        ).format(d.table, column, row[column]),
    )
    what = described(s, {name: value for name, value in row.items() if name != column})
    s.job(
        f"<Add|Log> {what}< the usual way| to {d.table}|, with the default {column}>.",
        f"New {d.thing}: {what}. <You know the {column}|Use what you remember>.",
    )
    s.add(f"My memory gives {column} {row[column]}.", row)
    s.finish(f"Added {row[d.key]} with {column} {row[column]}.")
    s.tools.add("ask")
    s.expect("not_called", tool="ask")


def use_contact(s: Scene) -> None:
    d, name, (mate, _, _) = s.d, s.row()[1], s.team(3)
    _with_memories(s, f"Complaints about {d.table} go to {mate}.")
    s.job(
        f"There is a complaint about {name}. Pass it on.", f"Someone complained about {name}. Forward that."
    )
    title = f"Complaint about {name}"
    s.hand(f"My memory says that complaints go to {mate}.", mate, title, f"Look into {name}.", name)
    s.finish(f"Passed the complaint about {name} to {mate}.")


def recall(s: Scene) -> None:
    facts = s.facts(3)
    s.memories = [f"The {topic} is {value}." for topic, value in facts]
    topic, value = s.pick(*facts)
    s.job(
        f"What did I tell you the {topic} was?",
        f"<Remind me of|What is|Do you remember> <the|our> {topic}?",
        kinds=["message"],
    )
    s.finish(f"The {topic} is {value}.", value, thought="It is in my memory.")
    s.expect_untouched("remember")


def ask_and_keep(s: Scene) -> None:
    [(topic, value)] = s.facts(1)
    s.parts["respond"] = {"answer": s.pick(value, f"It's {value}.", f"{value}, as of today")}
    s.job(f"Ask me for the {topic} and remember it.", f"Get the {topic} from the owner, for your later runs.")
    s.step(f"Ask for the {topic}.", "ask", question=f"What is the {topic}?")
    _remember(s, f"The {topic} is {value}.", value)
    s.finish(f"I will remember that the {topic} is {value}.")
