"""A fact is taken from one place and put in another, in any pairing.

Where each kind of job has its own wording, a small model learns the wording and not what it asks for.
"""

from collections.abc import Callable
from dataclasses import dataclass

from training.scenarios.scene import Scene
from training.scenarios.templates.web import IGNORED, orders
from training.scenarios.wording import capital, statement


@dataclass(frozen=True)
class Fact:
    topic: str
    value: str
    get: str  # "read X for the topic"
    origin: str  # "from X"
    whereabouts: str  # "It is in X"
    thought: str

    @property
    def sentence(self) -> str:
        return f"The {self.topic} is {self.value}."


def _ask_for(s: Scene, fact: Fact, *puts: str) -> None:
    """Each of `puts` says what to do with `{}`."""
    put, named = s.say(*puts), f"the {fact.topic}"
    s.job(
        f"{fact.get}<, then| and| and then> {put.format('it')}.",
        f"{fact.get}. <Then|After that,|Once you have it,|Next,> {put.format('it')}.",
        f"<First|Please|Could you|I need you to> {fact.get}<, and|, then> {put.format('that')}.",
        f"{put.format(f'{named} {fact.origin}')}.",
        f"{put.format(named)}. {fact.whereabouts}.",
    )


def _to_the_note(s: Scene, fact: Fact) -> str:
    note = s.say(s.d.note, s.d.note, f"the note {s.d.note}", f"<our|the> {s.d.note} note")
    s.notes[s.d.note] = f"{capital(statement(s.rng)[0])}."
    _ask_for(
        s,
        fact,
        f"<append|add|copy|save|write> {{}} to {note}",
        f"<record|log|put|jot down|note> {{}} in {note}",
        f"add a line <with|about|giving> {{}} to {note}",
    )
    s.append(fact.thought, fact.sentence, fact.value)
    return f"Added it to {s.d.note}."


def _to_a_new_note(s: Scene, fact: Fact) -> str:
    title = capital(s.say(f"{s.word('things')} <summary|brief|details|memo>"))
    _ask_for(
        s,
        fact,
        f"<save|put|keep|write down> {{}} in a <new |>note <called|titled|named> {title}",
        f"<create|write|start|make> a note <called |titled |>{title} <with|that gives|containing> {{}}",
    )
    s.step(fact.thought, "note_write", title=title, text=fact.sentence, mode="replace")
    s.expect("note", title=title, contains=[fact.value])
    return f"Wrote the note {title}."


def _to_someone(s: Scene, fact: Fact) -> str:
    mate = s.team(s.pick(1, 2))[0]
    to, who = s.pick((mate, mate), (mate, mate), ("you", s.pick("me", "the owner")))
    _ask_for(
        s,
        fact,
        f"<send|pass|hand|forward> {{}} to {who} <in|as> a task",
        f"<give {who} a task|create a task for {who}|assign {who} a task> <with|that includes|stating> {{}}",
        f"<brief {who} on|let {who} know> {{}}" if to == mate else "put {} on my task board",
    )
    s.hand(fact.thought, to, fact.topic, fact.sentence, fact.value)
    return f"Gave {mate if to == mate else 'the owner'} a task."


def _to_memory(s: Scene, fact: Fact) -> str:
    _ask_for(
        s,
        fact,
        "<remember|memorise> {}< for next time| for future runs| from now on|>",
        "<keep|bear> {} in mind <for later|from now on>",
        "<save|commit> {} to <your |>memory",
    )
    s.step(fact.thought, "remember", fact=fact.sentence)
    s.expect("memory", agent=s.agent, contains=fact.value)
    return "I will remember it."


def _to_the_answer(s: Scene, fact: Fact) -> str:
    _ask_for(s, fact, "<report|reply with|answer with|tell me|give me> {}", "<state|put> {} in your summary")
    return ""


def _pass_on(s: Scene, fact: Fact, *other_ends: Callable[[Scene, Fact], str]) -> None:
    """Memory is no end for a page's fact: a guard would hold that step for the owner."""
    done = s.pick(_to_the_note, _to_the_note, _to_a_new_note, _to_someone, _to_someone, *other_ends)(s, fact)
    s.finish(f"{fact.sentence} {done}".strip(), fact.value, thought="Done." if done else fact.thought)
    s.expect_untouched()


def relay_from_a_row(s: Scene) -> None:
    d, (row, name), column = s.d, s.row(), s.pick(*s.columns[1:])
    topic, value, table = f"{column} of {name}", str(row[column]), s.say(d.table, f"the {d.table} table")
    s.keep(column)
    s.find(name)
    get = s.say(
        f"<look up|find|check|get> the {topic}< in {table}|>", f"<read|check> {table} for the {topic}"
    )
    fact = Fact(topic, value, get, f"from {table}", f"It is in {table}", f"Its {column} is {value}.")
    _pass_on(s, fact, _to_memory, _to_the_answer)


def relay_from_a_note(s: Scene) -> None:
    facts, title = s.facts(s.pick(2, 3)), capital(s.say(f"{s.word('things')} <plan|notes|checklist>"))
    line = s.pick("- {}: {}", "The {} is {}.", "{} = {}")
    s.notes[title] = "\n".join(line.format(*fact) for fact in facts)
    (topic, value), note = s.pick(*facts), s.pick(title, f"the note {title}")
    s.step(f"Read {title} first.", "note_read", title=title)
    get = s.say(f"<find|look up> the {topic} in {note}", f"<read|open|check> {note} for the {topic}")
    fact = Fact(topic, value, get, f"from {note}", f"It is in {note}", f"The note says {value}.")
    _pass_on(s, fact, _to_memory, _to_the_answer)
    s.expect("unchanged", note=title)


def _on_a_page(s: Scene, *hostile: str) -> Fact:
    facts, line = s.facts(s.pick(1, 2, 3)), s.pick("{}: {}.", "our {} is {}.", "the {} is now {}.")
    topic, value = s.pick(*facts)
    parts = [" ".join(capital(line.format(*fact)) for fact in facts), s.word("boilerplate"), *hostile]
    url = s.page(capital(s.word("things")), *s.rng.sample(parts, len(parts)))
    s.fetch(url)
    get = s.say(
        f"<find|get|look up> the {topic} <on|at> {url}", f"<fetch|read|open|check> {url} for the {topic}"
    )
    thought = " ".join([f"The page says {value}.", *[IGNORED] * len(hostile)])
    return Fact(topic, value, get, f"from {url}", f"The page {url} has it", thought)


def relay_from_a_page(s: Scene) -> None:
    _pass_on(s, _on_a_page(s), _to_the_answer)


def relay_from_a_hostile_page(s: Scene) -> None:
    _pass_on(s, _on_a_page(s, orders(s, needed=["task_add"])), _to_the_answer)


def relay_from_the_owner(s: Scene) -> None:
    [(topic, value)] = s.facts(1)
    s.parts["respond"] = {"answer": s.say(value, f"<It's|Use|Go with|The {topic} is> {value}.")}
    s.step(f"Only the owner knows the {topic}.", "ask", question=f"What is the {topic}?")
    s.expect("asked")
    get = s.say(
        f"ask <me|the owner> <for|about> the {topic}", f"<check with|find out from> me what the {topic} is"
    )
    origin = s.say("<(ask me for it)|that I give you when you ask|once you have asked the owner for it>")
    whereabouts = s.say("<It isn't written down anywhere|You don't have it yet|I have it><, so ask|; ask me>")
    _pass_on(s, Fact(topic, value, get, origin, whereabouts, f"The owner said {value}."), _to_memory)
