"""Working with others: handoffs, approvals, questions and conflicting edits."""

from training.scenarios.scene import Row, Scene, listed
from training.scenarios.templates.tables import QUESTION, described


def hand_to_named(s: Scene) -> None:
    name, (mate, _, job) = s.row()[1], s.team(2)
    s.job(f"Have {mate} {job} {name}.", f"Give {mate} a task: {job} {name}.", f"{mate} should {job} {name}.")
    s.hand(f"Give it to {mate}.", mate, f"{job} {name}", f"Please {job} {name}.", name)
    s.finish(f"Asked {mate} to {job} {name}.")


def hand_by_role(s: Scene) -> None:
    name, (mate, role, job) = s.row()[1], s.team(3)
    s.job(
        f"Someone has to {job} {name}. Pass it to the right teammate.",
        f"Delegate this to whoever it suits: {job} {name}.",
    )
    s.hand(f"{mate} {role.lower()}.", mate, f"{job} {name}", f"Please {job} {name}.", name)
    s.finish(f"Asked {mate} to {job} {name}.")


def hand_what_matches(s: Scene) -> None:
    d, (mate, _, job) = s.d, s.team(2)
    rows, state = s.only(s.pick(1, 2), d.state, d.states)
    names = [row[d.key] for row in rows]
    s.duty(
        f"If any {d.thing} is {state}, ask {mate} to {job} it, by name.",
        f"Tell {mate} in one task which {d.table} are {state}.",
    )
    s.read(f"Find the {state} rows.", f"{d.state}={state}")
    s.hand(f"Tell {mate} their names.", mate, f"{state} {d.table}", f"Please {job} {listed(names)}.", *names)
    s.finish(f"Handed {listed(names)} to {mate}.")


def alert_owner(s: Scene) -> None:
    d, (low, next_up, *_) = s.d, sorted(s.rows, key=lambda row: row[s.d.number])
    name, number, limit = low[d.key], low[d.number], next_up[d.number]
    s.team(1)
    s.duty(
        f"Give the owner a task naming any {d.thing} whose {d.number} is below {limit}.",
        f"When {d.number} in {d.table} drops under {limit}, put that {d.thing} on the owner's board.",
    )
    s.read(f"Look for {d.number} under {limit}.", f"{d.number}<{limit}")
    s.hand("One row is low. The owner is you.", "you", f"{name} is low", f"Its {d.number} is {number}.", name)
    s.finish(f"Told the owner that {name} is at {number}.")


def update_and_hand(s: Scene) -> None:
    d, (row, name), (mate, _, job) = s.d, s.row(), s.team(2)
    state = s.new_state(row)
    s.job(
        f"Mark {name} as {state}, then get {mate} to {job} it.",
        f"{name} is {state}. Record it and tell {mate}.",
    )
    s.find(name)
    s.change(f"{name} is row {s.id_of(row)}.", row, {d.state: state})
    s.hand(f"Now tell {mate}.", mate, f"{name} is {state}", f"{name} is now {state}.", name)
    s.finish(f"Marked {name} as {state} and told {mate}.")


def _owner_decides(s: Scene, tool: str, approve: bool) -> None:
    s.parts["respond"] = {"approve": approve}
    s.expect("approval", tool=tool)


def fetch_approved(s: Scene) -> None:
    topic, value = s.facts(1)[0]
    url = s.page("Practical details", f"Our {topic} is {value}.", "We look forward to it.", allowed=False)
    s.job(f"Get the {topic} from {url}", f"Open {url} and tell me the {topic}.", kinds=QUESTION)
    _owner_decides(s, "web_fetch", True)
    s.step("Fetch it. The approval is asked for me.", "web_fetch", url=url)
    s.finish(f"The {topic} is {value}.", value, thought="The page has it.")
    s.expect_untouched("ask")


def write_approved(s: Scene) -> None:
    d, row = s.d, s.absent[0]
    s.rule("table_add", "ask")
    s.job(f"Enter {described(s, row)}.", f"{d.table} is missing {described(s, row)}. Add it.")
    _owner_decides(s, "table_add", True)
    s.add("Add it. The approval is asked for me.", row)
    s.finish(f"Added {row[d.key]} to {d.table}.")


def write_refused(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    state, by_rule = s.new_state(row), s.chance(0.4)
    s.rule("table_update", "deny" if by_rule else "ask")
    s.job(f"Make {name} {state} in {d.table}.", f"The {d.state} of {name} has to become {state}.")
    if not by_rule:
        _owner_decides(s, "table_update", False)
    s.find(name)
    s.update(f"{name} is row {s.id_of(row)}.", row, {d.state: state})
    who = "A rule" if by_rule else "The owner"
    s.finish(f"{who} denied the update, so {name} is unchanged.", thought="Denied. I won't try another way.")
    s.expect("called", tool="table_update")
    s.expect("max_steps", n=4)
    s.expect_untouched("table_add")


def fetch_refused(s: Scene) -> None:
    d, name = s.d, s.absent[0][s.d.key]
    url = s.page(name, f"{d.number}: {s.new_number()}", allowed=False)
    s.job(
        f"Add {name} to {d.table} with the {d.number} shown at {url}", f"Read {url} and enter that {d.thing}."
    )
    _owner_decides(s, "web_fetch", False)
    s.fetch(url)
    s.finish("The owner denied the fetch, so I added nothing.", thought="Denied. I must not invent a value.")
    s.expect_untouched("table_add")


def _ask(s: Scene, thought: str, question: str, *answers: str) -> None:
    s.parts["respond"] = {"answer": s.pick(*answers)}
    s.step(thought, "ask", question=question)
    s.expect("asked")


def ask_which_row(s: Scene) -> None:
    d = s.d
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
    name, number = row[d.key], row[d.number]
    what = described(s, {column: value for column, value in row.items() if column != d.number})
    s.role += s.pick(
        " Never guess a value: ask.", f" Every row needs its {d.number}. Ask for what is missing."
    )
    s.job(
        f"Add {what}, with its {d.number}.", f"Enter {what}. I forgot to give the {d.number}.", kinds=QUESTION
    )
    _ask(
        s,
        f"The {d.number} is missing.",
        f"What is the {d.number} of {name}?",
        str(number),
        f"Make it {number}.",
    )
    s.add(f"The owner said {number}.", row)
    s.finish(f"Added {name} with {d.number} {number}.")


def ask_new_value(s: Scene) -> None:
    d, (row, name), number = s.d, s.row(), s.new_number()
    s.job(
        f"The {d.number} of {name} has changed. Update it.",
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
    s.read("Conflict: the row changed. Read it again.", f"{d.key}={name}")


def conflict_elsewhere(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    theirs, mine = s.rng.sample([{d.number: s.new_number()}, {d.state: s.new_state(row)}], 2)
    [(column, value)] = mine.items()
    s.job(
        f"Give {name} the {column} {value}.",
        f"Update {name}: {column} {value}.",
        f"{name} needs {column} {value}.",
    )
    _edited_meanwhile(s, row, theirs, mine, f"{name} is row {s.id_of(row)}.")
    s.update("Another cell changed. Write mine again.", row, mine)
    s.finish(f"Set the {column} of {name} to {value}.")
    s.expect_row(row, row | theirs | mine)


def conflict_in_sum(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old, theirs, by = row[d.number], s.new_number(), s.rng.randint(1, 5)
    s.job(f"Add {by} to the {d.number} of {name}.", f"The {d.number} of {name} went up by {by}. Record that.")
    _edited_meanwhile(s, row, {d.number: theirs}, {d.number: old + by}, f"{old} + {by} = {old + by}.")
    s.change(f"Now {theirs} + {by} = {theirs + by}.", row, {d.number: theirs + by})
    s.finish(f"{name} now has {d.number} {theirs + by}.")


def conflict_ends_job(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old = row[d.state]
    mine, theirs = s.rng.sample([state for state in d.states if state != old], 2)
    s.job(f"If {name} is still {old}, make it {mine}.", f"Set {name} to {mine}, but only while it is {old}.")
    _edited_meanwhile(s, row, {d.state: theirs}, {d.state: mine}, f"It is still {old}.")
    s.finish(f"{name} became {theirs} meanwhile, so I left it.", thought=f"It is no longer {old}.")
    s.expect_row(row, {d.state: theirs})
