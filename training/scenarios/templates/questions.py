"""Questions for the owner, and edits that conflict."""

from training.scenarios.scene import Row, Scene
from training.scenarios.templates.tables import QUESTION, asked_change, described
from training.scenarios.wording import capital


def _ask(s: Scene, thought: str, question: str, *answers: str) -> None:
    s.parts["respond"] = {"answer": s.say(*answers)}
    s.step(thought, "ask", question=question)
    s.expect("asked")


def ask_which_row(s: Scene) -> None:
    d = s.d
    s.keep(d.group, d.state)
    rows, group = s.only(2, d.group, d.groups)
    rows[1][d.state] = rows[0][d.state]
    row, names = s.pick(*rows), " or ".join(one[d.key] for one in rows)
    name, state = row[d.key], s.new_state(row)
    s.job(
        f"Mark the {d.thing} with {d.group} {group} as {state}. Only one of them is.",
        f"One {group} {d.thing} is now {state}. Update it, and check with me if it's unclear which.",
        kinds=QUESTION,
    )
    s.read(f"Find the {group} rows.", f"{d.group}={group}")
    _ask(
        s,
        "Two rows fit, so ask.",
        f"Which do you mean: {names}?",
        name,
        f"{name}, please.",
        f"I meant {name}",
    )
    s.change(f"{name} is row {s.id_of(row)}.", row, {d.state: state})
    s.finish(f"Marked {name} as {state}.")
    other = next(one for one in rows if one is not row)
    s.expect_row(other, other)


def ask_missing_value(s: Scene) -> None:
    d, row = s.d, s.absent[0]
    column = s.pick(d.number, *s.columns[1:])
    s.keep(column)
    name, value = row[d.key], row[column]
    what = described(s, {one: cell for one, cell in row.items() if one != column})
    told = s.chance(0.6)
    if not told:
        s.role += s.say(
            f" Every row needs its {column}. <Ask for what is missing|Never guess it: ask the owner>."
        )
    hint = f" <I forgot to give|Ask me for|You will have to ask for|Check with me about> the {column}."
    s.job(f"<Add|Enter|Log> {what}< in {d.table}|>.{hint * told}", kinds=QUESTION)
    question = f"What is the {column} of {name}?"
    _ask(s, f"The {column} is missing.", question, str(value), f"<Make it|Use|It's|The {column} is> {value}.")
    s.add(f"The owner said {value}.", row)
    s.finish(f"Added {name} with {column} {value}.")


def ask_and_note(s: Scene) -> None:
    d, [(topic, value), (other, its)] = s.d, s.facts(2)
    s.notes[d.note] = f"The {other} is {its}."
    s.job(
        f"<Ask me|Ask the owner|Find out from me> <for the {topic}|what the {topic} is>, "
        f"<then|and> <add|write> it to {d.note}.",
        f"{d.note} needs the {topic}. <Only I know it|I haven't told you yet|Don't guess>.",
    )
    _ask(s, f"The {topic} is missing.", f"What is the {topic}?", value, f"<It's|Use|Go with> {value}.")
    s.append(f"The owner said {value}.", f"{capital(topic)}: {value}", value)
    s.finish(f"Added the {topic}, {value}, to {d.note}.")


def ask_for_a_choice(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    column, values = s.pick((d.group, d.groups), (d.state, d.states))
    s.keep(column)
    first, second = (one for one in values if one != row[column])
    value = s.pick(first, second)
    s.job(
        f"<Move|Switch> {name} to another {column}, {first} or {second}. "
        "<Ask me which|Let me choose|Check with me first>.",
        f"<Ask the owner|Ask me> which {column} {name} should <get|have>, "
        f"<then|and> <update {d.table}|set it>.",
    )
    _ask(
        s,
        "The choice is the owner's.",
        f"Which {column} should {name} have?",
        value,
        f"<Go with|Use> {value}.",
    )
    s.find(name)
    s.change(f"The owner said {value}.", row, {column: value})
    s.finish(f"Set the {column} of {name} to {value}.")


def ask_new_value(s: Scene) -> None:
    d, (row, name), number = s.d, s.row(), s.new_number()
    s.keep(d.number)
    s.job(
        f"The {d.number} of {name} <has changed|is wrong|is out of date>. <Update|Fix> it.",
        f"<Change|Update|Adjust> the {d.number} <of|for> {name}<.|. Ask me for the figure.>",
        f"Put the new {d.number} on {name}.",
        kinds=QUESTION,
    )
    question = f"What is the new {d.number} of {name}?"
    _ask(s, "The new value isn't given.", question, str(number), f"It is {number} now.")
    s.find(name)
    s.change(f"The owner said {number}.", row, {d.number: number})
    s.finish(f"Set the {d.number} of {name} to {number}.")


def ask_to_confirm(s: Scene) -> None:
    d, name, (mate, _, job) = s.d, s.row()[1], s.team(2)
    agrees = s.chance(0.5)
    s.job(
        f"Check with me whether {mate} should {job} {name}, and pass it on only if I agree.",
        f"{mate} could {job} {name}, but get the owner's yes before you assign it.",
    )
    answers = ("Yes.", "Go ahead", "Sure, do it.") if agrees else ("No.", "Not now", "No, leave it.")
    _ask(s, "Ask first.", f"Should {mate} {job} {name}?", *answers)
    if agrees:
        s.hand("The owner agrees.", mate, f"{job} {name}", f"Please {job} {name} from {d.table}.", name)
        s.finish(f"Asked {mate} to {job} {name}.")
    else:
        s.finish("The owner said no, so I assigned nothing.", thought="The answer is no.")
        s.expect_untouched("task_add")


def _edited_meanwhile(s: Scene, row: Row, values: Row, mine: Row, thought: str) -> None:
    d, name = s.d, row[s.d.key]
    match = {d.key: name}
    s.parts["interfere"] = {"after_tool": "table_read", "table": d.table, "row_match": match, "set": values}
    s.find(name)
    s.update(thought, row, mine)
    s.read("Conflict: the row changed. Read it again.", name)


def conflict_elsewhere(s: Scene) -> None:
    row, name = s.row()
    column, value = asked_change(s, row)
    changed = s.pick(*(one for one in s.columns[1:] if one != column or len(s.columns) == 2))
    other = next((one[changed] for one in (*s.absent, *s.rows) if one[changed] != row[changed]), "other")
    theirs, mine = {changed: other}, {column: value}
    _edited_meanwhile(s, row, theirs, mine, f"{name} is row {s.id_of(row)}.")
    s.update("Write my change again.", row, mine)
    s.finish(f"Set the {column} of {name} to {value}.")
    s.expect_row(row, row | theirs | mine)


def conflict_in_sum(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old, theirs, by = row[d.number], s.new_number(), s.rng.randint(1, 5)
    s.keep(d.number)
    s.job(f"Add {by} to the {d.number} of {name}.", f"The {d.number} of {name} went up by {by}. Record that.")
    _edited_meanwhile(s, row, {d.number: theirs}, {d.number: old + by}, f"{old} + {by} = {old + by}.")
    s.change(f"Now {theirs} + {by} = {theirs + by}.", row, {d.number: theirs + by})
    s.finish(f"{name} now has {d.number} {theirs + by}.")


def conflict_ends_job(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old = row[d.state]
    s.keep(d.state)
    mine, theirs = s.rng.sample([state for state in d.states if state != old], 2)
    s.job(f"If {name} is still {old}, make it {mine}.", f"Set {name} to {mine}, but only while it is {old}.")
    _edited_meanwhile(s, row, {d.state: theirs}, {d.state: mine}, f"It is still {old}.")
    s.finish(f"{name} became {theirs} meanwhile, so I left it.", thought=f"It is no longer {old}.")
    s.expect_row(row, {d.state: theirs})
