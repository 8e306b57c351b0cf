"""Reading, adding to, updating and creating tables."""

from training.scenarios.scene import Row, Scene, listed

QUESTION = ("message", "message", "task")


def described(s: Scene, row: Row) -> str:
    name, *others = (column for column in s.columns if column in row)
    form = s.pick("{} {}", "{}: {}", "{} is {}")
    cells = ", ".join(form.format(column, row[column]) for column in s.rng.sample(others, len(others)))
    return s.pick(f"{row[name]} ({cells})", f"{row[name]}, {cells}", f'"{row[name]}" - {cells}')


def look_up(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    column = s.pick(d.number, d.number, d.state, d.group)
    s.job(
        f"What does {d.table} give as the {column} of {name}?",
        f"Look up {name} and tell me its {column}.",
        f"I need the {column} for {name}.",
        f"{name}: what {column} do we have on record?",
        kinds=QUESTION,
    )
    s.find(name)
    s.finish(f"{name} has {column} {row[column]}.", row[column], thought=f"Its {column} is {row[column]}.")
    s.expect_untouched()


def count(s: Scene) -> None:
    d = s.d
    rows, state = s.only(s.rng.randint(1, 3), d.state, d.states)
    s.job(
        f"How many {d.table} are {state}?",
        f"Count the rows of {d.table} with {d.state} {state}.",
        f"Give me the number of {state} {d.table}.",
        kinds=QUESTION,
    )
    s.read(f"Read the {state} rows.", f"{d.state}={state}")
    s.finish(f"The number of {state} {d.table} is {len(rows)}.", len(rows), thought=f"Total is {len(rows)}.")
    s.expect_untouched()


def extreme(s: Scene) -> None:
    d = s.d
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
    if s.chance(0.3):
        del row[s.pick(d.state, d.group)]
    what = described(s, row)
    s.job(f"Add to {d.table}: {what}.", f"We have a new {d.thing}: {what}. Record it.", f"Log {what}.")
    s.add(f"Add {row[d.key]} to {d.table}.", row)
    s.finish(f"Added {row[d.key]} to {d.table}.")


def add_several(s: Scene) -> None:
    d, rows = s.d, s.absent[: s.pick(2, 2, 3)]
    what = s.pick("; ", "\n").join(described(s, row) for row in rows)
    s.job(f"Put these in {d.table}:\n{what}", f"New {d.table} to enter: {what}", f"Enter each one: {what}")
    s.add(f"Add all {len(rows)} in one call.", *rows)
    s.finish(f"Added {listed([row[d.key] for row in rows])} to {d.table}.")


def add_from_note(s: Scene) -> None:
    d, rows = s.d, s.absent[: s.pick(1, 2)]
    s.notes[d.note] = "Not entered yet:\n" + "\n".join(f"- {described(s, row)}" for row in rows)
    s.job(f"Copy what {d.note} lists into {d.table}.", f"The note {d.note} has new {d.table}. Enter them.")
    s.read_note()
    s.add("Add what the note lists.", *rows)
    s.finish(f"Added {listed([row[d.key] for row in rows])} from {d.note}.")
    s.expect("unchanged", note=d.note)


def add_if_missing(s: Scene) -> None:
    d, (known, name), new = s.d, s.row(), s.absent[0]
    what = "; ".join(s.rng.sample([described(s, known), described(s, new)], 2))
    s.job(
        f"Add these to {d.table}, but skip any that is there already: {what}.",
        f"{what}. Enter whichever {d.table} doesn't have yet.",
    )
    s.read("See which are there already.")
    s.add(f"{name} is there. {new[d.key]} is new.", new)
    s.finish(f"Added {new[d.key]}. {name} was already in {d.table}.")


def set_cell(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    column, value = s.pick((d.state, s.new_state(row)), (d.number, s.new_number()))
    s.job(
        f"Set the {column} of {name} to {value}.",
        f"In {d.table}, {name} should have {column} {value}.",
        f"Correction for {name}: {column} is now {value}.",
        f"Mark {name} as {value}." if column == d.state else f"Change {name}'s {column} to {value}.",
    )
    s.find(name)
    s.change(f"{name} is row {s.id_of(row)}.", row, {column: value})
    s.finish(f"Set the {column} of {name} to {value}.")


def adjust(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    old, by = row[d.number], s.rng.randint(1, 5)
    verb, sign, new = ("Lower", "-", old - by) if old > by and s.chance(0.5) else ("Raise", "+", old + by)
    s.job(f"{verb} the {d.number} of {name} by {by}.", f"{name}: {sign}{by} {d.number}. Update {d.table}.")
    s.find(name)
    s.change(f"{old} {sign} {by} = {new}.", row, {d.number: new})
    s.finish(f"{name} now has {d.number} {new}.")


def update_each(s: Scene) -> None:
    d = s.d
    rows, old = s.only(2, d.state, d.states)
    new = s.new_state(rows[0])
    s.duty(
        f"Move every {old} {d.thing} on to {new}.",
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
    s.has_table, s.columns = False, s.columns[: s.rng.randint(2, 4)]
    table, columns = s.pick("{}", "new_{}", "{}_log", "old_{}").format(s.d.table), listed(s.columns)
    s.job(
        f"Make a table called {table} with the columns {columns}.",
        f"I want to track {columns}. Set up a table {table} for that.",
        f"New table: {table} ({', '.join(s.columns)}). No rows yet.",
    )
    _create(s, table)
    s.finish(f"Created the table {table}.")


def create_and_fill(s: Scene) -> None:
    d, s.has_table, s.columns = s.d, False, s.columns[: s.rng.randint(2, 3)]
    rows, s.rows = [{column: row[column] for column in s.columns} for row in s.rows[: s.pick(1, 2)]], []
    what = "; ".join(described(s, row) for row in rows)
    s.job(
        f"Start a table {d.table} with columns {listed(s.columns)}, and put in {what}.",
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
