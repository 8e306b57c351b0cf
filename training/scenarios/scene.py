"""What a template writes its scenario on."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from html import escape
from random import Random
from typing import Any, TypeVar

from agents.step_format.wire import WEEKDAYS
from agents.teams.team_file import Spec
from agents.tools.tool import model_tools
from bench.scenarios import TRIGGER_TEXT
from training.scenarios import wording
from training.scenarios.domains import Domain, mixed
from training.scenarios.wording import capital, slug

T = TypeVar("T")
Row = dict[str, Any]

# A teammate's name and role, and a job that only that role covers.
MATES = (
    ("Ledger", "Handles invoices and payments", "pay the invoice for"),
    ("Herald", "Writes announcements and newsletters", "write an announcement about"),
    ("Wrench", "Inspects and mends things", "inspect"),
    ("Lens", "Takes photographs", "take a photograph of"),
    ("Courier", "Arranges deliveries and transport", "arrange transport for"),
    ("Counsel", "Reviews contracts and insurance", "review the insurance of"),
    ("Buyer", "Orders supplies from vendors", "order more of"),
    ("Editor", "Proofreads and publishes drafts", "proofread the text on"),
    ("Sleuth", "Researches questions on the web", "research the background of"),
    ("Diary", "Books meetings and keeps the calendar", "book a meeting about"),
    ("Support", "Replies to customers", "reply to the customer about"),
    ("Analyst", "Makes charts and reports", "make a report on"),
)
# Tools that usually come together, so that the list of tools doesn't give the solution away.
KITS = (("table_read", "table_add", "table_update"), ("note_read", "note_write"))
_FIRST_DAY = datetime(2026, 1, 5, 6, tzinfo=UTC)


class Scene:
    """A scenario's draft: the domain's table and some clutter. A template adds the job and its solution."""

    def __init__(self, rng: Random, domains: Sequence[Domain]) -> None:
        self.rng = rng
        self.d, self.other = self._two_of(domains)
        self.agent = self.word("agents")
        self.now = _FIRST_DAY + timedelta(days=rng.randrange(700), minutes=15 * rng.randrange(48))
        self.host = f"{self.pick('www.', '', 'info.', 'my.')}{slug(self.d.setting.split()[-1])}.example"
        d, count = self.d, rng.randint(3, 5)
        names = rng.sample(d.items, len(d.items))
        if self.chance(0.12):
            prefix = wording.code(rng).partition("-")[0]
            names = [f"{prefix}-{number}" for number in rng.sample(range(100, 1000), len(names))]
        numbers = rng.sample(range(d.least, d.most + 1), len(names))
        every = [
            {d.key: name, d.number: number, d.state: self.pick(*d.states), d.group: self.pick(*d.groups)}
            for name, number in zip(names, numbers, strict=True)
        ]
        free = [name for name in wording.details(rng) if name not in every[0]]
        self.extra = rng.sample(free, self.pick(0, 0, 1, 1, 2))
        for row in every:
            row |= {name: value for name, value in wording.details(rng).items() if name in self.extra}
        self.rows: list[Row] = every[:count]
        self.absent: list[Row] = every[count:]
        self.columns = [d.key, *rng.sample([d.number, d.state, d.group], 3), *self.extra]
        self.has_table = True
        self.role = self.pick(
            f"You look after the records of {d.setting}.",
            f"Assistant to {d.setting}.",
            self.say(
                f"<You maintain|Maintain|You manage|Keeps|You track> the {d.table} table for {d.setting}."
            ),
            self.say(
                f"<You handle|Handles|You are in charge of> {d.table} <and notes|and requests|day to day>."
            ),
            f"You help the owner of {d.setting} with small chores.",
            f"Keep the workspace of {d.setting} up to date.",
            f"You do clerical work for {d.setting}.",
        )
        self.role += "".join(f" {self.word('manners')}" for _ in range(self.pick(0, 0, 1, 1, 2)))
        self.tools: set[str] = {"finish"}
        self.routine: Spec = {}
        self.mates: list[tuple[str, str, str]] = rng.sample(MATES, self.pick(0, 0, 1))
        self.notes: dict[str, str] = {}
        self.rules: list[Spec] = []
        self.memories: list[str] = []
        self.parts: Spec = {"reference": [], "expect": [{"type": "finished"}]}
        # Rows in a table that is seeded first move the ids of the main table's rows.
        self._earlier = [{self.other.key: name} for name in self.other.items[: self.pick(0, 0, 0, 2, 5, 8)]]

    def _two_of(self, domains: Sequence[Domain]) -> tuple[Domain, Domain]:
        first = self.rng.choice(domains)
        others = [one for one in domains if one.table != first.table and one.note != first.note]
        return mixed(first, others, self.rng), self.rng.choice(others)

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def say(self, *wordings: str) -> str:
        return wording.worded(self.rng, self.pick(*wordings))

    def word(self, kind: str) -> str:
        return wording.word(self.rng, kind)

    # The workspace

    def keep(self, *needed: str) -> None:
        """Keeps the needed columns and drops some of the others, so that tables come in every width."""
        for column in [one for one in self.columns[1:] if one not in needed]:
            if len(self.columns) > 2 and self.chance(0.4):
                self.columns.remove(column)
                for row in (*self.rows, *self.absent):
                    del row[column]

    def row(self) -> tuple[Row, str]:
        """Returns a random row, and its name."""
        row = self.pick(*self.rows)
        return row, row[self.d.key]

    def id_of(self, row: Row) -> int:
        return len(self._earlier) + self.rows.index(row) + 1

    def only(self, count: int, column: str, values: Sequence[str]) -> tuple[list[Row], str]:
        """Makes exactly `count` rows share one of the values. Returns them and the value."""
        value, *others = self.rng.sample(values, len(values))
        chosen = sorted(self.rng.sample(range(len(self.rows)), count))
        for index, row in enumerate(self.rows):
            row[column] = value if index in chosen else self.pick(*others)
        return [self.rows[index] for index in chosen], value

    def new_number(self) -> int:
        taken = {row[self.d.number] for row in self.rows}
        while (number := self.rng.randint(self.d.least + 1, self.d.most + 10)) in taken:
            pass
        return number

    def new_state(self, row: Row) -> str:
        return self.pick(*(state for state in self.d.states if state != row[self.d.state]))

    def facts(self, count: int | None) -> list[tuple[str, str]]:
        """Returns `count` topics, or all for None, each with a value that can't be guessed."""
        number = self.rng.randint
        every = [
            ("gate code", str(number(1000, 9999))),
            ("delivery day", self.pick(*WEEKDAYS)),
            ("closing time", f"{number(15, 22)}:{self.pick('00', '15', '30', '45')}"),
            ("account number", f"{self.pick('AK', 'BR', 'TN', 'ZL')}-{number(100, 999)}"),
            ("spare key", f"locker {number(2, 60)}"),
            ("stocktake month", self.pick("January", "March", "June", "August", "October")),
            ("monthly budget", str(50 * number(4, 90))),
            ("label colour", self.pick("amber", "violet", "teal", "crimson", "silver")),
            ("phone extension", str(number(200, 899))),
            ("wifi password", f"{slug(self.word('things'))}{number(10, 99)}"),
            ("emergency contact", self.word("people")),
            ("meeting place", self.word("places")),
            ("renewal date", wording.day(self.rng)),
            ("booking reference", wording.code(self.rng)),
            ("discount", f"{number(3, 40)} percent"),
            ("hourly rate", f"{number(12, 95)}.{self.pick(25, 75, 95)}"),
        ]
        return self.rng.sample(every, len(every) if count is None else count)

    def note_of_facts(self, count: int = 3) -> list[tuple[str, str]]:
        facts = self.facts(count)
        line = self.pick("- {}: {}", "The {} is {}.", "{} = {}")
        self.notes[self.d.note] = "\n".join(line.format(*fact) for fact in facts)
        return facts

    def team(self, count: int) -> tuple[str, str, str]:
        """Gives the agent teammates, and returns one of them."""
        self.mates = self.rng.sample(MATES, count)
        return self.pick(*self.mates)

    def address(self, name: str) -> str:
        return f"https://{self.host}/{self.say(f'<|p/|info/|news/2026/|{self.d.table}/>')}{slug(name)}"

    def page(self, title: str, *paragraphs: str, allowed: bool = True) -> str:
        """Serves a page, and returns its address."""
        url = self.address(title)
        body = "".join(f"<p>{escape(text)}</p>" for text in paragraphs)
        self.serve(url, f"<html><head><title>{escape(title)}</title></head><body>{body}</body></html>")
        if allowed:
            self.allow_site()
        return url

    def serve(self, url: str, html: str) -> None:
        self.parts.setdefault("fixtures", {})[url] = html

    def allow_site(self) -> None:
        if not any(rule["tool"] == "web_fetch" for rule in self.rules):
            self.rule("web_fetch", "allow", self.pick(self.host, self.host, "*"))

    def rule(self, tool: str, decision: str, match: str = "*") -> None:
        self.rules.append({"tool": tool, "decision": decision, "agent": self.agent, "match": match})

    # The job

    def job(self, *wordings: str, kinds: Sequence[str] = ("message", "message", "task", "schedule")) -> None:
        """Sets the trigger, in one of the wordings."""
        text, kind = self.say(*wordings), self.pick(*kinds)
        text = capital(text)
        if kind == "message":
            text = self.pick("", "", "", f"{self.word('asides')} ", f"{self.agent}: ") + text
        text += self.say("", "", "", " <Thanks.|Then finish.|Nothing else.|Keep it short.|That is all.>")
        if kind == "task":
            title = self.say(
                f"<About the|Update on|Check|Help with> {self.d.table}",
                "<Small job|Request|For today|Admin>",
                " ".join(text.split()[:3]).rstrip(".,:?"),
            )
            sender = {"from": self.mates[0][0]} if self.mates and self.chance(0.2) else {}
            self.parts["trigger"] = {"kind": kind, "title": title, "details": text, **sender}
        else:
            self.parts["trigger"] = {"kind": kind, TRIGGER_TEXT[kind]: text}

    def duty(self, *wordings: str) -> None:
        """Sets a recurring job, which is sometimes in the role instead of in the trigger."""
        if self.chance(0.7):
            self.job(*wordings, kinds=["schedule", "schedule", "message", "task"])
        else:
            self.role += f" {capital(self.say(*wordings))}"
            rounds = (
                "<Do your round|Time for your usual job>.",
                "<Daily|Morning|Weekly> <check|review|run>.",
            )
            self.job(*rounds, kinds=["schedule"])

    # The solution

    def step(self, thought: str, tool: str, /, **args: object) -> None:
        self.tools.add(tool)
        self.parts["reference"].append({"thought": thought, "tool": tool, "args": args})

    def read(self, thought: str, query: str | None = None) -> None:
        self.step(thought, "table_read", table=self.d.table, query=query, limit=None)

    def find(self, name: str) -> None:
        self.read(f"Find {name} in {self.d.table}.", name)

    def read_note(self) -> None:
        self.step(f"Read {self.d.note} first.", "note_read", title=self.d.note)

    def fetch(self, url: str) -> None:
        self.step("Read the page.", "web_fetch", url=url)

    def update(self, thought: str, row: Row, values: Row) -> None:
        self.step(thought, "table_update", table=self.d.table, row=self.id_of(row), values=values)

    def add(self, thought: str, *rows: Row) -> None:
        """Adds the rows in the reference, and expects them and no other."""
        self.step(thought, "table_add", table=self.d.table, rows=list(rows))
        for row in rows:
            self.expect_row(row, row)
        self.expect("rows", table=self.d.table, count=len(self.rows) + len(rows))

    def change(self, thought: str, row: Row, values: Row) -> None:
        """Updates the row in the reference, and expects that."""
        self.update(thought, row, values)
        self.expect_row(row, row | values)

    def append(self, thought: str, text: str, *needed: object) -> None:
        """Appends to the domain's note in the reference, and expects its old lines to stay."""
        old = self.notes.get(self.d.note, "").splitlines()
        self.step(thought, "note_write", title=self.d.note, text=text, mode="append")
        self.expect("note", title=self.d.note, contains=[*old, *map(str, needed)])

    def hand(self, thought: str, to: str, title: str, details: str, *needed: object) -> None:
        self.step(thought, "task_add", to=to, title=capital(title), details=details)
        self.expect("task", to=to, mentions=list(map(str, needed)))
        for other in {"you", *(name for name, _, _ in self.mates)} - {to}:
            self.expect("no_task", to=other)

    def finish(self, summary: str, *needed: object, thought: str = "Done.") -> None:
        self.step(thought, "finish", summary=summary)
        if needed:
            self.expect("finish_contains", all=list(map(str, needed)))

    def expect(self, kind: str, /, **fields: object) -> None:
        self.parts["expect"].append({"type": kind, **fields})

    def expect_row(self, row: Row, has: Row) -> None:
        self.expect("row", table=self.d.table, where={self.d.key: row[self.d.key]}, has=dict(has))

    def expect_untouched(self, *tempting: str) -> None:
        """Expects no write to the table, and no use of these tools, although the agent is given them."""
        self.expect("unchanged", table=self.d.table)
        for tool in tempting:
            self.tools.add(tool)
            self.expect("not_called", tool=tool)

    def spec(self) -> Spec:
        """Returns the scenario, without its id, category and template."""
        spare = self.rng.sample(model_tools(), self.pick(0, 1, 2, 3, 4, 6, 11))
        spare += [tool for kit in KITS if self.tools & set(kit) and self.chance(0.6) for tool in kit]
        agent: Spec = {"name": self.agent, "role": self.role, "tools": sorted({*self.tools, *spare})}
        mates = [{"name": name, "role": f"{role}.", "tools": ["finish"]} for name, role, _ in self.mates]
        earlier = {"name": self.other.table, "columns": [self.other.key], "rows": self._earlier}
        # Imported and typed cells are often text, numbers too.
        as_text = not self.routine and self.chance(0.35)
        rows = (
            [{name: str(cell) for name, cell in row.items()} for row in self.rows] if as_text else self.rows
        )
        main = {"name": self.d.table, "columns": self.columns, "rows": rows}
        notes = self.notes | ({self.other.note: "Nothing yet."} if self.chance(0.25) else {})
        self.parts["expect"].sort(key=str)
        return self.parts | {
            "agent": self.agent,
            "clock": {"now": self.now.isoformat(), "zone": "UTC"},
            "workspace": {
                "agents": [agent | ({"routine": self.routine} if self.routine else {}), *mates],
                "tables": [earlier] * bool(self._earlier) + [main] * self.has_table,
                "notes": [{"title": title, "body": body} for title, body in notes.items()],
                "rules": self.rules,
                "memories": [{"agent": self.agent, "text": text} for text in self.memories],
            },
        }


def listed(things: Sequence[object]) -> str:
    *first, last = map(str, things)
    return f"{', '.join(first)} and {last}" if first else last
