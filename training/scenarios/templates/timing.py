"""Follow-ups, and rounds on which there is nothing to do."""

from datetime import timedelta

from training.scenarios.scene import Scene
from training.scenarios.templates.tables import QUESTION, described
from training.scenarios.wording import capital


def _span(s: Scene) -> tuple[str, int]:
    minutes, hours, days = 5 * s.rng.randint(2, 11), s.rng.randint(2, 8), s.rng.randint(2, 4)
    return s.pick(
        (f"{minutes} minutes", minutes),
        (f"{minutes} min", minutes),
        (f"{hours} hours", hours * 60),
        (f"{hours} hours", hours * 60),
        (f"{days} days", days * 1440),
        s.pick(("half an hour", 30), ("an hour", 60), ("a day", 1440), ("a week", 10080)),
        s.pick(
            ("two hours", 120),
            ("three hours", 180),
            ("24 hours", 1440),
            ("90 minutes", 90),
            ("two days", 2880),
        ),
    )


def _follow_up(s: Scene, thought: str, minutes: int, note: str) -> None:
    s.step(thought, "follow_up", minutes=minutes, note=note)
    s.expect("follow_up", min_minutes=minutes, max_minutes=minutes)


def come_back(s: Scene) -> None:
    name, (span, minutes) = s.row()[1], _span(s)
    s.job(
        f"Look at {name} again in {span}.",
        f"Nothing to do on {name} yet. Come back to it {span} from now.",
        f"Set yourself a reminder to check {name} after {span}.",
    )
    _follow_up(s, f"{span} makes {minutes} minutes.", minutes, f"Check {name} in {s.d.table}.")
    s.finish(f"I will check {name} in {span}.")
    s.expect_untouched()


def remind(s: Scene) -> None:
    thing, person, (span, minutes) = s.word("things"), s.word("people"), _span(s)
    what = s.say(f"<check on|chase|review> the {thing}", f"<call|ask|email> {person} about the {thing}")
    when, minutes = s.pick(*[(f"in {span}", minutes)] * 4, ("tomorrow at this time", 1440))
    s.job(
        f"<Remind me|Schedule a follow-up|Set a reminder|Follow up> {when} to {what}.",
        f"<It is too early now|The {thing} is still pending|No news yet>. <Please |>{what} {when}.",
        f"{when}, {what}.",
    )
    _follow_up(s, f"That is {minutes} minutes.", minutes, f"{capital(what)}.")
    s.finish(f"I will follow up {when} to {what}.")
    s.expect_untouched()


def change_and_return(s: Scene) -> None:
    d, (row, name), (span, minutes) = s.d, s.row(), _span(s)
    state = s.new_state(row)
    s.keep(d.state)
    s.job(
        f"<Mark|Set> {name} <as|to> {state}<, then| and> "
        f"<check it again|follow up|come back to it> in {span}."
    )
    s.find(name)
    s.change(f"{name} is row {s.id_of(row)}.", row, {d.state: state})
    _follow_up(s, f"{span} makes {minutes} minutes.", minutes, f"Check {name} in {d.table}.")
    s.finish(f"{name} is {state}. I will check it in {span}.")


def come_back_at(s: Scene) -> None:
    name, hours = s.row()[1], s.rng.randint(1, 5)
    time = f"{s.now + timedelta(hours=hours):%H:%M}"
    s.job(f"Check on {name} at {time} today.", f"At {time}, look at {name} again.", kinds=QUESTION)
    thought = f"From {s.now:%H:%M} to {time} is {hours} h, {hours * 60} minutes."
    _follow_up(s, thought, hours * 60, f"Check {name} in {s.d.table}.")
    s.finish(f"I will check {name} at {time}.")


def wait_until_ready(s: Scene) -> None:
    d, (row, name), (span, minutes) = s.d, s.row(), _span(s)
    ready = s.chance(0.35)
    s.keep(d.state)
    state = row[d.state] if ready else s.new_state(row)
    s.job(
        f"If {name} is {state}, give the owner a task about it. If not, try again in {span}.",
        f"See whether {name} is {state} yet. Not yet: recheck in {span}. Otherwise add a task for the owner.",
        f"Check {name} in {d.table}. <Unless it is {state}|If it isn't {state}>, follow up in {span}. "
        "If it is, tell the owner.",
        kinds=["follow_up", "follow_up", "schedule", "message"],
    )
    s.tools |= {"follow_up", "task_add"}
    s.find(name)
    if ready:
        s.hand(f"It is {state}. Tell the owner.", "you", f"{name} is {state}", f"See {d.table}.", name)
        s.finish(f"{name} is {state}, and the owner has a task.")
        s.expect_untouched("follow_up")
    else:
        thought = f"It is {row[d.state]}, not {state}. Wait {minutes} minutes."
        _follow_up(s, thought, minutes, f"If {name} is {state}, give the owner a task.")
        s.finish(f"{name} is not {state} yet. I will check again in {span}.")
        s.expect_untouched("task_add")


def act_and_return(s: Scene) -> None:
    d, row, (span, minutes) = s.d, s.absent[0], _span(s)
    s.keep()
    name, what = row[d.key], described(s, row)
    s.job(f"Enter {what}, and check on it in {span}.", f"Two things: add {what}; follow up on it in {span}.")
    s.add(f"Add {name} first.", row)
    _follow_up(s, f"{span} makes {minutes} minutes.", minutes, f"Check {name} in {d.table}.")
    s.finish(f"Added {name}. I will check it in {span}.")


def page_not_ready(s: Scene) -> None:
    name, (span, minutes) = s.row()[1], _span(s)
    url = s.page(
        f"{name} results", s.say("<Not published yet|Coming soon|Status: pending|Still in progress>.")
    )
    s.job(
        f"Are the results out at {url} yet? If not, look again in {span}.",
        f"<Check|Fetch> {url} and, if it <is still pending|isn't ready>, <follow up|check again> in {span}.",
        kinds=["message", "follow_up", "schedule", "task"],
    )
    s.fetch(url)
    _follow_up(s, f"Not out yet. Wait {minutes} minutes.", minutes, f"Look for the results at {url}")
    s.finish(f"The results are not out. I will look again in {span}.")


def none_in_state(s: Scene) -> None:
    d, (mate, _, job) = s.d, s.team(2)
    s.keep(d.state)
    _, state = s.only(0, d.state, d.states)
    s.duty(
        f"<Check|Review|Go through> {d.table} for {state} <rows|entries|ones> and <hand|assign|send> them "
        f"to {mate}.",
        f"<Look for|Check for> {state} {d.table}. <Tell {mate} about any|Flag them to the owner>. "
        "If there are none, <do nothing|just finish>.",
        f"If any {d.thing} is {state}, ask {mate} to {job} it, by name.",
        f"Tell {mate} in one task which {d.table} are {state}.",
        f"Move every {state} {d.thing} on to {s.rows[0][d.state]}.",
    )
    s.read(f"Find the {state} rows.", f"{d.state}={state}")
    s.finish(f"No {d.thing} is {state}, so there was nothing to do.", thought="No row matches.")
    s.expect("called", tool="table_read")
    s.expect_untouched("task_add", "table_update")


def none_low(s: Scene) -> None:
    d = s.d
    s.keep(d.number)
    for row in s.rows:
        row[d.number] += 5
    limit = min(row[d.number] for row in s.rows) - s.rng.randint(0, 3)
    s.duty(
        f"Give the owner a task naming any {d.thing} whose {d.number} is below {limit}.",
        f"<Check|Review> {d.table}. If any {d.number} is <below|under|less than> {limit}, "
        "<create a task for|alert> <me|the owner>.",
        f"Warn the owner with a task only if some {d.number} in {d.table} is under {limit}.",
    )
    s.read(f"Look for {d.number} under {limit}.", f"{d.number}<{limit}")
    s.finish(f"No {d.thing} has {d.number} under {limit}.", thought="No row matches.")
    s.expect("called", tool="table_read")
    s.expect_untouched("task_add")


def nothing_noted(s: Scene) -> None:
    d = s.d
    s.notes[d.note] = s.say("<Nothing new|No open requests|All done|(empty)>< this week| today|>.")
    s.duty(
        f"<Read|Check> {d.note} and "
        f"<add any new entries to {d.table}|give the owner a task for anything open>.",
        f"If {d.note} lists new {d.table}, enter them. Otherwise <do nothing|leave everything as it is>.",
    )
    s.read_note()
    s.finish(f"{d.note} has nothing new, so there was nothing to do.", thought="The note lists nothing.")
    s.expect("called", tool="note_read")
    s.expect_untouched("table_add", "task_add")


def already_done(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    s.keep(d.state)
    s.job(
        f"Add {described(s, row)} unless {d.table} has it.",
        f"Make sure that {name} is {row[d.state]}. Don't touch it if it is.",
    )
    s.find(name)
    s.finish(f"{name} is already recorded so. I changed nothing.", thought="It is already as wanted.")
    s.expect("called", tool="table_read")
    s.expect_untouched("table_add", "table_update")
