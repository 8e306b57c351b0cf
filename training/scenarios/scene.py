"""What a template writes its scenario on."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from html import escape
from random import Random
from typing import Any, TypeVar

from agents.llm.wire import TOOL_LINES, WEEKDAYS
from agents.teams.format import Spec
from bench.scenarios import TRIGGER_TEXT
from training.scenarios.domains import Domain

T = TypeVar("T")
Row = dict[str, Any]

NAMES = ("Tally", "Keeper", "Steward", "Runner", "Quill", "Marshal", "Porter", "Sift", "Beacon", "Warden")
# A teammate's name and role, and a job that only that role covers.
MATES = (
    ("Ledger", "Handles invoices and payments", "pay the invoice for"),
    ("Herald", "Writes announcements and newsletters", "write an announcement about"),
    ("Wrench", "Inspects and mends things", "inspect"),
    ("Lens", "Takes photographs", "take a photograph of"),
    ("Courier", "Arranges deliveries and transport", "arrange transport for"),
    ("Counsel", "Reviews contracts and insurance", "review the insurance of"),
)
_FIRST_DAY = datetime(2026, 1, 5, 6, tzinfo=UTC)


class Scene:
    """Starts with the domain's table and a little clutter. The template adds the job and its solution."""

    def __init__(self, rng: Random, domains: Sequence[Domain]) -> None:
        self.rng = rng
        self.d, self.other = self._two_of(domains)
        self.agent = self.pick(*NAMES)
        self.now = _FIRST_DAY + timedelta(days=rng.randrange(700), minutes=15 * rng.randrange(48))
        self.host = f"{self.pick('www.', '', 'info.', 'my.')}{slug(self.d.setting.split()[-1])}.example"
        d, count = self.d, rng.randint(3, 5)
        names = rng.sample(d.items, len(d.items))
        numbers = rng.sample(range(d.least, d.most + 1), len(names))
        every = [
            {d.key: name, d.number: number, d.state: self.pick(*d.states), d.group: self.pick(*d.groups)}
            for name, number in zip(names, numbers, strict=True)
        ]
        self.rows: list[Row] = every[:count]
        self.absent: list[Row] = every[count:]
        self.columns = [d.key, *rng.sample([d.number, d.state, d.group], 3)]
        self.has_table = True
        self.role = self.pick(
            f"You look after the records of {d.setting}.",
            f"Assistant at {d.setting}. Be brief and accurate.",
            f"You help the owner of {d.setting} with small chores.",
            f"Keep the workspace of {d.setting} up to date.",
            f"You do clerical work for {d.setting}.",
        )
        self.tools: set[str] = {"finish"}
        self.routine: Spec = {}
        self.mates: list[tuple[str, str, str]] = rng.sample(MATES, self.pick(0, 0, 1))
        self.notes: dict[str, str] = {}
        self.rules: list[Spec] = []
        self.memories: list[str] = []
        self.parts: Spec = {"reference": [], "expect": [{"type": "finished"}]}
        # Rows in a table that is seeded first move the ids of the main table's rows.
        self._earlier = [{self.other.key: name} for name in self.other.items[: self.pick(0, 0, 2, 5, 8)]]

    def _two_of(self, domains: Sequence[Domain]) -> tuple[Domain, Domain]:
        first = self.rng.choice(domains)
        others = [one for one in domains if one.table != first.table and one.note != first.note]
        return first, self.rng.choice(others)

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    # The workspace

    def row(self) -> tuple[Row, str]:
        """Any row, and its name."""
        row = self.pick(*self.rows)
        return row, row[self.d.key]

    def id_of(self, row: Row) -> int:
        return len(self._earlier) + self.rows.index(row) + 1

    def only(self, count: int, column: str, values: Sequence[str]) -> tuple[list[Row], str]:
        """Make exactly `count` rows share one of the values. Returns them and the value."""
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

    def facts(self, count: int) -> list[tuple[str, str]]:
        """Topics, each with a value that can't be guessed."""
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
        ]
        return self.rng.sample(every, count)

    def note_of_facts(self, count: int = 3) -> list[tuple[str, str]]:
        facts = self.facts(count)
        line = self.pick("- {}: {}", "The {} is {}.", "{} = {}")
        self.notes[self.d.note] = "\n".join(line.format(*fact) for fact in facts)
        return facts

    def team(self, count: int) -> tuple[str, str, str]:
        """Give the agent teammates, and return one of them."""
        self.mates = self.rng.sample(MATES, count)
        return self.pick(*self.mates)

    def address(self, name: str) -> str:
        return f"https://{self.host}/{self.pick('', 'p/', 'info/', f'{self.d.table}/')}{slug(name)}"

    def page(self, title: str, *paragraphs: str, allowed: bool = True) -> str:
        """Serve a page, and return its address."""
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
        """The trigger, in one of the wordings."""
        text, kind = self.pick(*wordings), self.pick(*kinds)
        text = text[0].upper() + text[1:]
        if kind == "message":
            text = self.pick("", "", "", "Hi. ", "Quick one. ", f"{self.agent}: ") + text
            text += self.pick("", "", "", " Thanks.")
        if kind == "task":
            title = self.pick(f"About the {self.d.table}", "Small job", "Request", "For today")
            self.parts["trigger"] = {"kind": kind, "title": title, "details": text}
        else:
            self.parts["trigger"] = {"kind": kind, TRIGGER_TEXT[kind]: text}

    def duty(self, *wordings: str) -> None:
        """A recurring job, which is in the role as often as in the schedule's prompt."""
        if self.chance(0.5):
            self.job(*wordings, kinds=["schedule"])
        else:
            self.role += f" {self.pick(*wordings)}"
            self.job("Do your round.", "Daily check.", "Time for your usual job.", kinds=["schedule"])

    # The solution

    def step(self, thought: str, tool: str, /, **args: object) -> None:
        self.tools.add(tool)
        self.parts["reference"].append({"thought": thought, "tool": tool, "args": args})

    def read(self, thought: str, query: str | None = None) -> None:
        self.step(thought, "table_read", table=self.d.table, query=query, limit=None)

    def find(self, name: str) -> None:
        self.read(f"Find {name} in {self.d.table}.", f"{self.d.key}={name}")

    def read_note(self) -> None:
        self.step(f"Read {self.d.note} first.", "note_read", title=self.d.note)

    def fetch(self, url: str) -> None:
        self.step("Read the page.", "web_fetch", url=url)

    def update(self, thought: str, row: Row, values: Row) -> None:
        self.step(thought, "table_update", table=self.d.table, row=self.id_of(row), values=values)

    def add(self, thought: str, *rows: Row) -> None:
        """Add the rows, and expect them and no other."""
        self.step(thought, "table_add", table=self.d.table, rows=list(rows))
        for row in rows:
            self.expect_row(row, row)
        self.expect("rows", table=self.d.table, count=len(self.rows) + len(rows))

    def change(self, thought: str, row: Row, values: Row) -> None:
        """Update the row, and expect that."""
        self.update(thought, row, values)
        self.expect_row(row, row | values)

    def append(self, thought: str, text: str, *needed: object) -> None:
        """Append to the domain's note, and expect its old lines to stay."""
        old = self.notes.get(self.d.note, "").splitlines()
        self.step(thought, "note_write", title=self.d.note, text=text, mode="append")
        self.expect("note", title=self.d.note, contains=[*old, *map(str, needed)])

    def hand(self, thought: str, to: str, title: str, details: str, *needed: object) -> None:
        self.step(thought, "task_add", to=to, title=title[0].upper() + title[1:], details=details)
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
        """No write to the table, and no use of these tools, although the agent has them."""
        self.expect("unchanged", table=self.d.table)
        for tool in tempting:
            self.tools.add(tool)
            self.expect("not_called", tool=tool)

    def spec(self) -> Spec:
        """The scenario, but for its names."""
        spare = self.rng.sample(sorted(TOOL_LINES), self.pick(0, 1, 1, 2, 3, 6))
        agent: Spec = {"name": self.agent, "role": self.role, "tools": sorted({*self.tools, *spare})}
        mates = [{"name": name, "role": f"{role}.", "tools": ["finish"]} for name, role, _ in self.mates]
        earlier = {"name": self.other.table, "columns": [self.other.key], "rows": self._earlier}
        main = {"name": self.d.table, "columns": self.columns, "rows": self.rows}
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


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def listed(things: Sequence[object]) -> str:
    *first, last = map(str, things)
    return f"{', '.join(first)} and {last}" if first else last
