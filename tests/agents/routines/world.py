"""The far side of the routines' tests, and the owner's part in them."""

import json
import zlib
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from agents.actions.members import find_agent
from agents.loop import runner
from agents.runs import lifecycle
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from tests.factories import ModelServerFactory, RuleFactory
from tests.loopback import serving
from tests.scripted import ScriptedModel
from workspace.history import by_owner
from workspace.members import rename_member
from workspace.models import Row, Task
from workspace.notes import find_note, rename_note, replace_note
from workspace.rows import add_rows, update_row
from workspace.tables import find_table, rename_column, rename_table


class Web:
    """Serves `pages` by path, with ETags. A number in place of a page is a status."""

    def __init__(self):
        self.url, self.pages, self.answers = "", {}, []

    def __call__(self, handler):
        page = self.pages.get(handler.path, 404)
        tag = f'"{zlib.crc32(repr(page).encode())}"'
        status = page if isinstance(page, int) else 304 if handler.headers["If-None-Match"] == tag else 200
        self.answers.append((handler.path, status))
        handler.reply(page if status == 200 else b"", status, {"ETag": tag, "Content-Type": "text/html"})

    def put(self, path, page):
        self.pages[path] = page
        return self.url + path


def item(title, url=None, guid=None, day=None, text="Words about it. " * 20):
    fields = {
        "title": title,
        "link": f"https://news.test/{title}" if url is None else url,
        "guid": guid,
        "pubDate": day and f"{day:02} Jun 2026 08:00:00 GMT",
        "description": text,
    }
    tags = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in fields.items() if value)
    return f"<item>{tags}</item>".replace("<guid>", '<guid isPermaLink="false">')


def feed(*items):
    return f'<rss version="2.0"><channel><title>The News</title>{"".join(items)}</channel></rss>'


def product(price, currency="EUR", stock="InStock", **variants):
    offers = [
        {
            "@type": "Offer",
            "name": name,
            "price": str(amount),
            "priceCurrency": currency,
            "availability": stock,
        }
        for name, amount in (variants or {"Kettle": price}).items()
    ]
    data = json.dumps({"@type": "Product", "name": "Kettle", "offers": offers})
    return f'<title>Kettle</title><script type="application/ld+json">{data}</script><h1>Kettle</h1><p>Boils.'


def starter(name, *sources, allow=True):
    """The default sources and their rules never get in."""
    older = Path(__file__).with_name(f"{name}.json")
    spec = (json.loads(older.read_text()) if older.exists() else starter_specs()[name]) | {"rules": []}
    for note in spec.get("notes", ()):
        if note["title"] == "Sources":
            note["body"] = "\n".join(sources)
    load_team(spec=spec, name=name)
    if allow:
        RuleFactory(match="127.0.0.1")


def run(name):
    queued = lifecycle.run_now(agent=find_agent(name))
    runner.advance(queued.pk)
    return lifecycle.find_run(queued.pk)


def work():
    """Be the workers, until nothing is due."""
    while due := lifecycle.ready().first():
        runner.advance(due.pk)


def rows(name):
    table = find_table(name)
    return [row.values(table.columns) for row in Row.live.filter(table=table).order_by("pk")]


def column(table, name):
    return [row[name] for row in rows(table)]


def add(table, **values):
    return add_rows(table=find_table(table), rows=[values], by=by_owner("Typed"))[0]


def edit(row, **values):
    row = Row.objects.get(pk=row.pk)
    update_row(row=row, values=values, version=row.version, by=by_owner("Typed"))


def write(title, body):
    note = find_note(title)
    replace_note(note=note, body=body, version=note.version, by=by_owner("Typed"))


def tasks():
    mine = Task.live.filter(assignee__is_owner=True).order_by("pk")
    return list(mine.values_list("title", "status"))


class Judge(ScriptedModel):
    """Once its given replies are used up, it answers any narrowed step with the last thing that fits."""

    def __call__(self, handler):
        if handler.command == "POST" and handler.path.endswith("/completions") and not self.replies:
            self.replies.append(self.fitting)
        return super().__call__(handler)

    def fitting(self, handler):
        step = fitting(self.requests[-1]["response_format"]["json_schema"]["schema"])
        usage = {"prompt_tokens": len(json.dumps(self.requests[-1]["messages"])) // 4, "completion_tokens": 9}
        handler.reply(json.dumps({"choices": [{"message": {"content": json.dumps(step)}}], "usage": usage}))


def fitting(schema):
    if "anyOf" in schema:
        return fitting(schema["anyOf"][-1])
    if "properties" in schema:
        return {name: fitting(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        return [fitting(schema["items"])]
    return (
        schema["const"]
        if "const" in schema
        else schema.get("enum", [schema.get("maximum", "The model's words.")])[-1]
    )


@contextmanager
def model(*replies):
    judge = Judge(replies)
    with serving(judge) as address:
        judge.server = ModelServerFactory(base_url=f"{address}/v1")
        yield judge


def rename_everything(columns):
    by = by_owner("Renamed")
    for name in columns:
        table = find_table("leads")
        old = next(one for one in table.columns if one.name == name)
        rename_column(column=old, name=f"my {name}", version=table.version, by=by)
    rename_table(table=find_table("leads"), name="articles", version=find_table("leads").version, by=by)
    for title in ("Sources", "Focus"):
        rename_note(note=find_note(title), title=f"My {title}", version=find_note(title).version, by=by)
    rename_member(member=find_agent("Analyst").member, name="Critic")
