"""Working with others: handoffs and approvals."""

from training.scenarios.scene import Scene, listed
from training.scenarios.templates.tables import QUESTION, asked_change, described, set_cell
from training.scenarios.wording import capital, statement


def hand_to_named(s: Scene) -> None:
    name, (mate, _, job) = s.row()[1], s.team(2)
    job += s.say("", "", " <the latest|our|the spare>")
    s.job(
        f"<Have {mate}|Ask {mate} to|Get {mate} to|Tell {mate} to> {job} {name}.",
        f"<Give {mate} a task|Assign to {mate}|Create a task for {mate}|Hand this to {mate}>: {job} {name}.",
        f"{mate} <should|needs to> {job} {name}.",
    )
    s.hand(f"Give it to {mate}.", mate, f"{job} {name}", f"Please {job} {name}.", name)
    s.finish(f"Asked {mate} to {job} {name}.")


def hand_with_details(s: Scene) -> None:
    (mate, _, job), thing, (news, detail) = s.team(s.pick(1, 2, 3)), s.word("things"), statement(s.rng)
    news, work = capital(news), f"{job} the {thing}"
    s.job(
        f"{news}. <Ask {mate} to|Have {mate}|Please get {mate} to> {work}<, and pass that on|>.",
        f"<Assign {mate} a task to|Delegate to {mate}:|{mate} has to> {work}. "
        f"<Include this|Mention|Details>: {news}.",
        f"{news}. <Someone must|We need to> {work}. "
        "<Hand it to the right teammate|Route it|Don't do it yourself>.",
    )
    s.hand(f"This is for {mate}.", mate, work, f"Please {work}. {news}.", thing, detail)
    s.finish(f"Asked {mate} to {work}.")


def hand_a_rows_facts(s: Scene) -> None:
    d, (row, name), (mate, _, job) = s.d, s.row(), s.team(2)
    column = s.pick(*s.columns[1:])
    s.keep(column)
    s.job(
        f"<Look up|Find|Check> {name} in {d.table} and <ask|tell> {mate} to {job} it. Include its {column}.",
        f"<Send|Give|Pass> {mate} the {column} of {name}, <in a task|so that they can {job} it>.",
    )
    s.find(name)
    facts = ", ".join(f"{one} {row[one]}" for one in s.columns[1:])
    s.hand(f"Give {mate} the facts.", mate, f"{job} {name}", f"{name}: {facts}.", name, row[column])
    s.finish(f"Handed {name} to {mate}.")


def hand_from_note(s: Scene) -> None:
    d, (mate, _, _), (news, detail) = s.d, s.team(2), statement(s.rng)
    s.notes[d.note] = f"{capital(news)}."
    s.job(
        f"<Read|Check> {d.note} and <pass what it says to|brief|make a task of it for> {mate}.",
        f"{mate} <has to act on|needs to know> what is in the {d.note} note. Hand it over.",
    )
    s.read_note()
    s.hand(f"Give {mate} what it says.", mate, f"From {d.note}", s.notes[d.note], detail)
    s.finish(f"Passed {d.note} on to {mate}.")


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
    s.keep(d.state)
    rows, state = s.only(s.pick(1, 2), d.state, d.states)
    names = [row[d.key] for row in rows]
    s.duty(
        f"If any {d.thing} is {state}, ask {mate} to {job} it, by name.",
        f"Tell {mate} in one task which {d.table} are {state}.",
        f"<Check|Review|Go through> {d.table} for {state} <rows|entries|ones> and <hand|assign|send> them "
        f"to {mate}.",
    )
    s.read(f"Find the {state} rows.", f"{d.state}={state}")
    s.hand(f"Tell {mate} their names.", mate, f"{state} {d.table}", f"Please {job} {listed(names)}.", *names)
    s.finish(f"Handed {listed(names)} to {mate}.")


def alert_owner(s: Scene) -> None:
    d, (low, next_up, *_) = s.d, sorted(s.rows, key=lambda row: row[s.d.number])
    name, number, limit = low[d.key], low[d.number], next_up[d.number]
    s.team(1)
    s.keep(d.number)
    s.duty(
        f"<Check|Review> {d.table}. If any {d.number} is <below|under|less than> {limit}, "
        "<create a task for|alert> <me|the owner>.",
        f"Give the owner a task naming any {d.thing} whose {d.number} is below {limit}.",
        f"When {d.number} in {d.table} drops under {limit}, put that {d.thing} on the owner's board.",
    )
    s.read(f"Look for {d.number} under {limit}.", f"{d.number}<{limit}")
    s.hand("One row is low. The owner is you.", "you", f"{name} is low", f"Its {d.number} is {number}.", name)
    s.finish(f"Told the owner that {name} is at {number}.")


def update_and_hand(s: Scene) -> None:
    d, (row, name), (mate, _, job) = s.d, s.row(), s.team(2)
    state = s.new_state(row)
    s.keep(d.state)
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
    s.keep()
    s.rule("table_add", "ask")
    s.job(f"Enter {described(s, row)}.", f"{d.table} is missing {described(s, row)}. Add it.")
    _owner_decides(s, "table_add", True)
    s.add("Add it. The approval is asked for me.", row)
    s.finish(f"Added {row[d.key]} to {d.table}.")


def change_approved(s: Scene) -> None:
    s.rule("table_update", "ask")
    set_cell(s)
    _owner_decides(s, "table_update", True)


def note_or_task_held(s: Scene) -> None:
    d, (mate, _, _), (news, detail), agrees = s.d, s.team(1), statement(s.rng), s.chance(0.5)
    tool, news = s.pick("note_write", "task_add"), capital(news)
    s.note_of_facts(1)
    s.rule(tool, "ask")
    _owner_decides(s, tool, agrees)
    if tool == "note_write":
        s.job(f"<Append|Add|Post> to {d.note}: {news}.", f"{news}. <Put|Publish> that in {d.note}.")
        s.step("Append, so that the rest stays.", tool, title=d.note, text=f"{news}.", mode="append")
        s.expect("note", title=d.note, **{"contains" if agrees else "not_contains": [news]})
    else:
        s.job(f"<Give {mate} a task|Tell {mate}|Let {mate} know>: {news}.")
        s.step(f"This is for {mate}.", tool, to=mate, title=news, details=f"{news}.")
        s.expect("task", to=mate, mentions=[detail]) if agrees else s.expect("no_task")
    if agrees:
        s.finish(f"Passed on: {news}.")
    else:
        s.finish("The owner denied this, so nothing was changed.", thought="Denied. I won't try another way.")
    s.expect("max_steps", n=3)


def write_refused(s: Scene) -> None:
    row, name = s.row()
    by_rule = s.chance(0.4)
    s.rule("table_update", "deny" if by_rule else "ask")
    column, value = asked_change(s, row)
    if not by_rule:
        _owner_decides(s, "table_update", False)
    s.find(name)
    s.update(f"{name} is row {s.id_of(row)}.", row, {column: value})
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
