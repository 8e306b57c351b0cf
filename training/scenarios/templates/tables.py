"""Reading, adding to, updating and creating tables."""

from training.scenarios.scene import Row, Scene, listed
from training.scenarios.wording import details, slug

QUESTION = ("message", "message", "task")


def described(s: Scene, row: Row) -> str:
    name, *others = (column for column in s.columns if column in row)
    form, loose = s.pick("{} {}", "{} {}", "{}: {}", "{} is {}", "{}={}"), s.chance(0.4)
    # As people speak: "12 jars, mixed".
    spoken = {s.d.number: "{1} {0}", s.d.state: "{1}", s.d.group: s.say("{1}", "<for|in|from> {1}")}
    forms = dict.fromkeys(others, form) | (spoken if loose else {})
    order = s.pick(others, s.rng.sample(others, len(others)))
    cells = [forms[column].format(column, row[column]) for column in order]
    if not cells:
        return str(row[name])
    plain, named = ", ".join(cells), form.format(name, row[name])
    return s.pick(
        f"{row[name]} ({plain})",
        f"{row[name]}, {plain}",
        f'"{row[name]}" - {plain}',
        f"{row[name]} with {listed(cells)}",
        f"{named}, {plain}",
    )


def look_up(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    column = s.pick(d.number, *s.columns[1:])
    s.keep(column)
    s.job(
        f"What does {d.table} give as the {column} of {name}?",
        f"<Look up|Find|Check> {name}< in {d.table}|> and <tell me|report|give me> its {column}.",
        f"<I need|Tell me|Can you find|Please check> the {column} <for|of> {name}.",
        f"<What is|What's> the <current |>{column} <of|for> <the {d.thing} |>{name}?",
        f"How <many|much> {column} <does {name} have|for {name}>?"
        if column == d.number
        else f"{name}'s {column}?",
        f"{name}: what {column} do we have on record?",
        kinds=QUESTION,
    )
    s.find(name)
    s.finish(f"{name} has {column} {row[column]}.", row[column], thought=f"Its {column} is {row[column]}.")
    s.expect_untouched()


def count(s: Scene) -> None:
    d = s.d
    s.keep(d.state)
    rows, state = s.only(s.rng.randint(1, 3), d.state, d.states)
    s.job(
        f"How many <of our |>{d.table} are <still |currently |marked |>{state}?",
        f"Count the rows of {d.table} with {d.state} {state}.",
        f"Give me the number of {state} {d.table}.",
        kinds=QUESTION,
    )
    s.read(f"Read the {state} rows.", f"{d.state}={state}")
    s.finish(f"The number of {state} {d.table} is {len(rows)}.", len(rows), thought=f"Total is {len(rows)}.")
    s.expect_untouched()


def which(s: Scene) -> None:
    d = s.d
    column, values = s.pick((d.state, d.states), (d.group, d.groups))
    s.keep(column)
    rows, value = s.only(s.pick(1, 1, 2, 3), column, values)
    names = [row[d.key] for row in rows]
    s.job(
        f"<Which|What> {d.table} <have|are listed with> {column} {value}?",
        f"<List|Name|Tell me|Show me> <the|all> {value} {d.table}.",
        f"<Who or what|Which {d.thing}> is <down as|marked> {value}< in {d.table}|>?",
        kinds=QUESTION,
    )
    s.read(f"Read the {value} rows.", f"{column}={value}")
    s.finish(f"With {column} {value}: {listed(names)}.", *names, thought="Name the rows found.")
    s.expect_untouched()


def total(s: Scene) -> None:
    d = s.d
    s.keep(d.number, d.group)
    rows, group = s.only(2, d.group, d.groups)
    for row in s.rows:
        row[d.number] = s.rng.randint(1, 12) * s.pick(1, 1, 10)
    first, second = (row[d.number] for row in rows)
    s.job(
        f"<What is the total|Add up the|Sum the> {d.number} <of|for|across> the {d.table} with {d.group} "
        f"{group}.",
        f"How much {d.number} <altogether|in total> for {group}?",
        kinds=QUESTION,
    )
    s.read(f"Read the {group} rows.", f"{d.group}={group}")
    thought = f"{first} + {second} = {first + second}."
    s.finish(f"The total {d.number} for {group} is {first + second}.", first + second, thought=thought)
    s.expect_untouched()


def extreme(s: Scene) -> None:
    d = s.d
    s.keep(d.number)
    word, choose = s.pick(("highest", max), ("largest", max), ("lowest", min), ("smallest", min))
    row = choose(s.rows, key=lambda one: one[d.number])
    s.job(
        f"Which {d.thing} has the {word} {d.number}?",
        f"Name the {d.thing} in {d.table} whose {d.number} figure is the {word}.",
        kinds=QUESTION,
    )
    s.read("Read all rows to compare them.")
    thought = f"Of {listed([one[d.number] for one in s.rows])}, the {word} is {row[d.number]}."
    s.finish(f"{row[d.key]} has the {word} {d.number}: {row[d.number]}.", row[d.key], thought=thought)
    s.expect_untouched()


def above(s: Scene) -> None:
    d, ranked = s.d, sorted(s.rows, key=lambda row: row[s.d.number])
    word, sign, bound = s.pick(("over", ">", ranked[-3]), ("under", "<", ranked[2]))
    limit = bound[d.number]
    names = [row[d.key] for row in s.rows if row in (ranked[-2:] if sign == ">" else ranked[:2])]
    s.job(
        f"List the {d.table} with {d.number} {word} {limit}.",
        f"Where in {d.table} is {d.number} {word} {limit}? Give me the names.",
        kinds=QUESTION,
    )
    s.read(f"Filter by {d.number}.", f"{d.number}{sign}{limit}")
    s.finish(f"{listed(names)} have {d.number} {word} {limit}.", *names, thought="Two rows match.")
    s.expect_untouched()


def add_one(s: Scene) -> None:
    d, row = s.d, s.absent[0]
    s.keep()
    if len(row) > 2 and s.chance(0.25):
        del row[s.pick(*s.columns[1:])]
    what = described(s, row)
    s.job(
        f"<Add|Add a row|Add an entry|Add this> to <{d.table}|the {d.table} table>: {what}.",
        f"<We have a new|New|Just got another> {d.thing}: {what}. "
        "<Record it|Please log it|Put it in the table>.",
        f"<Log|Record|Register|Please add> {what}.",
        f"<Add|Put|Can you enter|Save> {what} <in|into> <{d.table}|the {d.table} table|our list>.",
    )
    s.add(f"Add {row[d.key]} to {d.table}.", row)
    s.finish(f"Added {row[d.key]} to {d.table}.")


def add_several(s: Scene) -> None:
    d, rows = s.d, s.absent[: s.pick(2, 2, 3)]
    s.keep()
    what = s.pick("; ", "\n", ". Also ").join(described(s, row) for row in rows)
    s.job(
        f"<Put these in|Add these to|Add {len(rows)} rows to> {d.table}:< |\n>{what}",
        f"New {d.table} to <enter|log|record>: {what}",
        f"<Enter each one|Record the following|Please add>: {what}",
    )
    s.add(f"Add all {len(rows)} in one call.", *rows)
    s.finish(f"Added {listed([row[d.key] for row in rows])} to {d.table}.")


def add_from_note(s: Scene) -> None:
    d, rows = s.d, s.absent[: s.pick(1, 2)]
    s.keep()
    s.notes[d.note] = s.say("<Not entered yet:\n|New this week\n|>") + "\n".join(
        f"- {described(s, row)}" for row in rows
    )
    s.job(
        f"<Copy|Move|Enter> what {d.note} lists into {d.table}.",
        f"The note {d.note} has new {d.table}. <Enter|Add|Log> them.",
        f"<Read|Open> the {d.note} note and add <each {d.thing}|the entries|a row for each line> to "
        f"{d.table}.",
    )
    s.read_note()
    s.add("Add what the note lists.", *rows)
    s.finish(f"Added {listed([row[d.key] for row in rows])} from {d.note}.")
    s.expect("unchanged", note=d.note)


def add_if_missing(s: Scene) -> None:
    d, (known, name), new = s.d, s.row(), s.absent[0]
    s.keep()
    what = "; ".join(s.rng.sample([described(s, known), described(s, new)], 2))
    s.job(
        f"Add these to {d.table}, but skip any that is there already: {what}.",
        f"{what}. Enter whichever {d.table} doesn't have yet.",
    )
    s.read("See which are there already.")
    s.add(f"{name} is there. {new[d.key]} is new.", new)
    s.finish(f"Added {new[d.key]}. {name} was already in {d.table}.")


def asked_change(s: Scene, row: Row) -> tuple[str, object]:
    """Asks for one cell of the row to be changed. Returns its column and the new value."""
    d, name = s.d, row[s.d.key]
    others = [(column, s.absent[0][column]) for column in s.extra if s.absent[0][column] != row[column]]
    group = s.pick(*(one for one in d.groups if one != row[d.group]))
    column, value = s.pick(
        *[(d.state, s.new_state(row)), (d.number, s.new_number())] * 2, (d.group, group), *others
    )
    s.keep(column)
    plain = (
        f"<Set|Change|Update|Please correct> the {column} <of|for> {name} to {value}< in {d.table}|>.",
        f"In {d.table}, {name} <should have|needs|now has> {column} {value}.",
        f"<Correction for|Update|News on> {name}: <the |>{column} is now {value}.",
        f"<Change|Set|Update> {name}'s {column} to {value}.",
        f"<Find|Look up> {name} in <{d.table}|the table> and set {column} to {value}.",
    )
    spoken = (
        f"<Mark|Please mark|Flag> <the {d.thing} |>{name} <as |>{value}.",
        f"{name} <is now|was just|has been> {value}. <Update {d.table}|Update its row|Record that>.",
    )
    s.job(*plain, *(spoken * 2 if column == d.state else ()))
    return column, value


def set_two_cells(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    state, number = s.new_state(row), s.new_number()
    s.keep(d.state, d.number)
    s.job(
        f"<Mark|Set> {name} <as|to> {state} and <set|change> its {d.number} to {number}.",
        f"{name} is {state} now, with {number} {d.number}. <Update {d.table}|Fix its row>.",
        f"Update {name}: {d.number} {number}, {d.state} {state}.",
    )
    s.find(name)
    s.change(f"{name} is row {s.id_of(row)}.", row, {d.state: state, d.number: number})
    s.finish(f"{name} is now {state}, with {d.number} {number}.")


def set_after_a_miss(s: Scene) -> None:
    """Asks for a change to a row under another spelling of its name, so the first read finds nothing."""
    d, (row, name) = s.d, s.row()
    said, state = s.say(f"{name}<'s entry| one| item>"), s.new_state(row)
    s.keep(d.state)
    s.job(f"<Mark|Set> the {said} <as|to> {state}.", f"The {said} is {state} now. Update {d.table}.")
    s.find(said)
    s.read("No match. Read all rows.")
    s.change(f"{name} is row {s.id_of(row)}.", row, {d.state: state})
    s.finish(f"Set the {d.state} of {name} to {state}.")


def set_cell(s: Scene) -> None:
    row, name = s.row()
    column, value = asked_change(s, row)
    s.find(name)
    s.change(f"{name} is row {s.id_of(row)}.", row, {column: value})
    s.finish(f"Set the {column} of {name} to {value}.")


def adjust(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old, by = row[d.number], s.rng.randint(1, 5)
    verb, sign, new = ("Lower", "-", old - by) if old > by and s.chance(0.5) else ("Raise", "+", old + by)
    s.keep(d.number)
    happened = "<We used|We sold|Take off|Subtract>" if sign == "-" else "<We got|We received|Add|Count>"
    s.job(
        f"{verb} the {d.number} of {name} by {by}.",
        f"{name}: {sign}{by} {d.number}. Update {d.table}.",
        f"{happened} {by} {'more ' * (sign == '+')}<of|for> {name}. <Update|Adjust> the {d.number}.",
    )
    s.find(name)
    s.change(f"{old} {sign} {by} = {new}.", row, {d.number: new})
    s.finish(f"{name} now has {d.number} {new}.")


def update_each(s: Scene) -> None:
    d = s.d
    s.keep(d.state)
    rows, old = s.only(2, d.state, d.states)
    new = s.new_state(rows[0])
    s.duty(
        f"Move every {old} {d.thing} on to {new}.",
        f"<Mark|Set> all {old} {d.table} <as|to> {new}.",
        f"In {d.table}, change {d.state} to {new} wherever it is {old}.",
    )
    s.read(f"Find the {old} rows.", f"{d.state}={old}")
    s.change(f"Two rows. First {rows[0][d.key]}.", rows[0], {d.state: new})
    s.change(f"Next {rows[1][d.key]}.", rows[1], {d.state: new})
    s.finish(f"Set {listed([row[d.key] for row in rows])} to {new}.")
    for row in s.rows:
        if row not in rows:
            s.expect_row(row, row)


def update_from_note(s: Scene) -> None:
    d, (row, name), number = s.d, s.row(), s.new_number()
    s.notes[d.note] = s.pick(f"Recount: {name} has {d.number} {number}.", f"{name} - {d.number} is {number}")
    s.job(f"Apply the correction in {d.note} to {d.table}.", f"Make {d.table} agree with the note {d.note}.")
    s.read_note()
    s.find(name)
    s.change(f"The note says {number}.", row, {d.number: number})
    s.finish(f"Corrected the {d.number} of {name} to {number}.")


def _create(s: Scene, table: str) -> None:
    s.step(f"Create {table}.", "table_create", table=table, columns=s.columns)
    s.expect("table_exists", table=table, columns=s.columns)


def create_empty(s: Scene) -> None:
    s.has_table, s.columns = False, s.columns[: s.rng.randint(2, 6)]
    table, columns = s.pick("{}", "new_{}", "{}_log", "old_{}").format(s.d.table), listed(s.columns)
    s.job(
        f"<Make|Create|Set up|Start> a <new |>table <called |named |>{table} with <the |>columns {columns}.",
        f"I want to track {columns}. <Set up|Create> a table {table} for that.",
        f"<Create|We need> <a|an empty> {table} table. <Columns|Fields>: {', '.join(s.columns)}.",
        f"New table: {table} ({', '.join(s.columns)}). No rows yet.",
    )
    _create(s, table)
    s.finish(f"Created the table {table}.")


def create_for_a_topic(s: Scene) -> None:
    """Asks for a table that has nothing to do with those that exist."""
    table = slug(s.word("things")).replace("-", "_") + s.pick("s", "_log", "_list", "_tracker")
    s.columns, kept = (
        [s.pick("name", "title", "item"), *s.rng.sample(list(details(s.rng)), s.rng.randint(1, 4))],
        s.columns,
    )
    columns = s.pick(listed(s.columns), ", ".join(s.columns))
    s.job(
        f"<Create|Please create|Add|Set up> a table <named |called |>{table} with "
        f"<the |exactly these |>columns {columns}.",
        f"<I need somewhere to keep|Let's start tracking> {table.replace('_', ' ')}. "
        f"Call the table {table}, with {columns}.",
    )
    _create(s, table)
    s.finish(f"Created the table {table}.")
    s.columns = kept


def create_and_fill(s: Scene) -> None:
    d, s.has_table, s.columns = s.d, False, s.columns[: s.rng.randint(2, 4)]
    rows, s.rows = [{column: row[column] for column in s.columns} for row in s.rows[: s.pick(1, 2)]], []
    what = "; ".join(described(s, row) for row in rows)
    s.job(
        f"<Start|Create|Make> a table <called |>{d.table} with columns "
        f"{listed(s.columns)}<, and put in|. Then add> {what}.",
        f"<Create|Set up> a {d.table} table ({', '.join(s.columns)}) and <add|record> {what}.",
        f"We have no {d.table} table yet. Give it {listed(s.columns)}. First entries: {what}.",
    )
    _create(s, d.table)
    s.add("The table exists. Add the rows.", *rows)
    s.finish(f"Created {d.table} with {listed([row[d.key] for row in rows])}.")


def create_from_note(s: Scene) -> None:
    d, s.has_table, s.columns = s.d, False, [s.d.key, s.d.number]
    rows, s.rows = [{column: row[column] for column in s.columns} for row in s.rows[:3]], []
    s.notes[d.note] = "\n".join(f"{row[d.key]}: {row[d.number]}" for row in rows)
    s.job(
        f"Turn the list in {d.note} into a table {d.table} with columns {d.key} and {d.number}.",
        f"Build {d.table} ({d.key}, {d.number}) out of the note {d.note}.",
    )
    s.read_note()
    _create(s, d.table)
    s.add("Add a row for each line.", *rows)
    s.finish(f"Created {d.table} with 3 rows from {d.note}.")
