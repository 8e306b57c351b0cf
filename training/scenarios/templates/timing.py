"""Follow-ups, and rounds on which there is nothing to do."""

from datetime import timedelta

from training.scenarios.scene import Scene
from training.scenarios.templates.tables import QUESTION, described


def _span(s: Scene) -> tuple[str, int]:
    minutes, hours, days = 5 * s.rng.randint(2, 11), s.rng.randint(2, 12), s.rng.randint(2, 6)
    return s.pick(
        (f"{minutes} minutes", minutes),
        (f"{minutes} min", minutes),
        (f"{hours} hours", hours * 60),
        (f"{hours} hours", hours * 60),
        (f"{days} days", days * 1440),
        s.pick(("half an hour", 30), ("an hour", 60), ("a day", 1440), ("a week", 10080)),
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
    state = row[d.state] if ready else s.new_state(row)
    s.job(
        f"If {name} is {state}, give the owner a task about it. If not, try again in {span}.",
        f"See whether {name} is {state} yet. Not yet: recheck in {span}. Otherwise add a task for the owner.",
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
    name, what = row[d.key], described(s, row)
    s.job(f"Enter {what}, and check on it in {span}.", f"Two things: add {what}; follow up on it in {span}.")
    s.add(f"Add {name} first.", row)
    _follow_up(s, f"{span} makes {minutes} minutes.", minutes, f"Check {name} in {d.table}.")
    s.finish(f"Added {name}. I will check it in {span}.")


def page_not_ready(s: Scene) -> None:
    name, (span, minutes) = s.row()[1], _span(s)
    url = s.page(f"{name} results", s.pick("Not published yet.", "Coming soon.", "Still being prepared."))
    s.job(f"Are the results out at {url} yet? If not, look again in {span}.", kinds=["message", "follow_up"])
    s.fetch(url)
    _follow_up(s, f"Not out yet. Wait {minutes} minutes.", minutes, f"Look for the results at {url}")
    s.finish(f"The results are not out. I will look again in {span}.")


def none_in_state(s: Scene) -> None:
    d, (mate, _, job) = s.d, s.team(2)
    _, state = s.only(0, d.state, d.states)
    s.duty(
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
    for row in s.rows:
        row[d.number] += 5
    limit = min(row[d.number] for row in s.rows) - s.rng.randint(0, 3)
    s.duty(
        f"Give the owner a task naming any {d.thing} whose {d.number} is below {limit}.",
        f"Warn the owner with a task only if some {d.number} in {d.table} is under {limit}.",
    )
    s.read(f"Look for {d.number} under {limit}.", f"{d.number}<{limit}")
    s.finish(f"No {d.thing} has {d.number} under {limit}.", thought="No row matches.")
    s.expect("called", tool="table_read")
    s.expect_untouched("task_add")


def already_done(s: Scene) -> None:
    d, (row, name) = s.d, s.row()
    s.job(
        f"Add {described(s, row)} unless {d.table} has it.",
        f"Make sure that {name} is {row[d.state]}. Don't touch it if it is.",
    )
    s.find(name)
    s.finish(f"{name} is already recorded so. I changed nothing.", thought="It is already as wanted.")
    s.expect("called", tool="table_read")
    s.expect_untouched("table_add", "table_update")
