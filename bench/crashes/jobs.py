"""The work that the harness hands out, what a faultless model does for it, and what must come of it. Pure.

Everything that a job writes carries the job's name, so each outcome is a fact that can be counted.
"""

import random
import re
from collections.abc import Generator, Iterator
from typing import Any

CLERKS = ("Ann", "Ben", "Cleo")
JOB = re.compile(r"job-\d+-\d+(?:-handoff|-later)?")
ITEM = re.compile(r"item-\d+")
DIGEST = re.compile(r"write the note (.+?): ")
PRODUCT = re.compile(r"product-\d+")

Json = dict[str, Any]
Script = Generator[tuple[str, Json], Json, None]

_WRITES = ("rows", "append", "update", "remember", "pay", "overpay", "ask")


def team(site: str) -> Json:
    # Schedules fire only when the harness makes them due.
    never = [{"when": "366d"}]
    role = "You keep ledger, payments and Journal."
    tools = ["ask", "finish", "follow_up", "note_write", "remember", "table_add", "table_update", "task_add"]
    clerk = {"role": role, "tools": [*tools, "web_fetch"], "max_steps": 30, "schedules": never}
    routines = {
        "Gatherer": {
            "kind": "gather",
            "table": "items",
            "per_source": 100,
            "set": "status: new",
            "hand_to": "Filler",
        },
        "Filler": {
            "kind": "fill",
            "table": "items",
            "query": "status=new",
            "columns": "copy: text",
            "set": "status: done",
        },
        "Writer": {"kind": "digest", "table": "items", "query": "status=done", "most": 200},
        "Watcher": {"kind": "watch", "table": "products", "query": "price="},
    }
    return {
        "agents": [
            *({"name": name, **clerk} for name in CLERKS),
            *(
                {"name": name, "role": "You look after items.", "tools": ["finish"], "routine": routine}
                | ({} if name == "Filler" else {"schedules": never})
                for name, routine in routines.items()
            ),
        ],
        "tables": [
            {"name": "ledger", "columns": ["entry", "state"]},
            {"name": "payments", "columns": ["entry"]},
            {"name": "items", "columns": ["title", "url", "source", "published", "status", "copy"]},
            {
                "name": "products",
                "columns": ["product", "url", "target", "price", "currency", "stock", "checked"],
            },
        ],
        "notes": [{"title": "Journal", "body": ""}, {"title": "Sources", "body": f"{site}/feed"}],
        "rules": [
            {"tool": "web_fetch", "match": "127.0.0.1", "decision": "allow"},
            {"tool": "remember", "decision": "allow"},
            {"tool": "table_add", "match": "payments", "decision": "ask"},
        ],
    }


def actions(job: str) -> list[str]:
    """Returns what the job consists of, drawn at random from its name, which holds the seed."""
    chance = random.Random(job)
    if job.endswith(("-handoff", "-later")):
        return chance.sample(_WRITES, 2)
    return chance.sample((*_WRITES, "fetch", "handoff", "later"), 5)


def script(job: str, site: str) -> Script:
    """Yields each of the job's calls in turn, and is sent each call's result."""
    for action in actions(job):
        match action:
            case "rows":
                yield _add(f"{job} first", f"{job} second")
            case "append":
                yield "note_write", {"title": "Journal", "text": job, "mode": "append"}
            case "update":
                added = yield _add(f"{job} to update")
                yield (
                    "table_update",
                    {"table": "ledger", "row": added["rows"][0], "values": {"state": "seen"}},
                )
            case "remember":
                yield "remember", {"fact": job}
            case "pay" | "overpay":
                yield "table_add", {"table": "payments", "rows": [{"entry": f"{job} {action}"}]}
            case "ask":
                answered = yield "ask", {"question": f"{job} ask"}
                yield _add(answered["answer"])
            case "fetch":
                page = yield "web_fetch", {"url": f"{site}/pages/{job}"}
                yield _add(page["text"].strip())
            case "handoff":
                to = random.Random(job).choice(CLERKS)
                yield "task_add", {"to": to, "title": f"{job}-handoff", "details": ""}
            case "later":
                yield "follow_up", {"minutes": 5, "note": f"{job}-later"}
    yield "finish", {"summary": job}


def decision(subject: str) -> dict[str, str]:
    """Returns the form that the owner sends for a held call or a question."""
    if subject.endswith(" ask"):
        return {"decision": "answer", "text": f"{subject} answered"}
    return {"decision": "deny" if subject.endswith(" overpay") else "approve"}


def facts_of_job(job: str, *, as_task: bool) -> Iterator[str]:
    yield f"run {job}: done"
    if as_task:
        yield f"task {job}: done"
    for action in actions(job):
        match action:
            case "rows":
                yield from (f"row {job} first", f"row {job} second")
            case "append":
                yield f"line {job}"
            case "update":
                yield from (f"row {job} to update", f"update of {job} to update")
            case "remember":
                yield f"memory {job}"
            case "pay":
                yield from (f"approval {job} pay: approved", f"row {job} pay")
            case "overpay":
                yield f"approval {job} overpay: denied"
            case "ask":
                yield from (f"approval {job} ask: answered", f"row {job} ask answered")
            case "fetch":
                yield f"row {job} page"
            case "handoff" | "later":
                yield from facts_of_job(f"{job}-{action}", as_task=action == "handoff")


def facts_of_item(item: str) -> list[str]:
    """Returns the facts that show that the item was gathered, filled in and written up."""
    return [f"row {item}", f"update of {item}", f"digest of {item}"]


def facts_of_product(product: str) -> list[str]:
    return [f"row {product}", f"update of {product}", f"alert for {product}"]


def _add(*entries: str) -> tuple[str, Json]:
    return "table_add", {"table": "ledger", "rows": [{"entry": entry} for entry in entries]}
