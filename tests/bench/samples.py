"""A small scenario, and results, for tests to vary."""

from agents.tools.tool import model_tools
from bench import player
from bench.results import Result, Setup


def step(tool, **args):
    return {"tool": tool, "args": args}


FINISH = step("finish", summary="Done.")
ADD_MATCHA = step("table_add", table="teas", rows=[{"name": "Matcha", "price": 9}])


def workspace(**changes):
    return {
        "agents": [
            {"name": "Clerk", "role": "You keep teas and Diary.", "tools": list(model_tools())},
            {"name": "Buyer", "role": "You buy.", "tools": ["finish"]},
        ],
        "tables": [
            {
                "name": "teas",
                "columns": ["name", "price"],
                "rows": [{"name": "Sencha", "price": 5}, {"name": "Bancha", "price": 3}],
            },
            {"name": "cups", "columns": ["size"]},
        ],
        "notes": [{"title": "Diary", "body": "Monday."}],
    } | changes


def spec(id="matcha", **changes):
    return {
        "id": id,
        "category": "table_add",
        "agent": "Clerk",
        "workspace": workspace(),
        "trigger": {"kind": "message", "text": "Add matcha at 9."},
        "reference": [ADD_MATCHA, FINISH],
        "expect": [{"type": "row", "table": "teas", "where": {"name": "Matcha"}}, {"type": "finished"}],
    } | changes


def result(id, passed, *, model="small", **changes):
    fields = {
        "category": "notes",
        "status": "done",
        "error": None,
        "failed_assertions": [],
        "steps": 2,
        "seconds": 1.0,
        "tokens": {"in": 100, "out": 10},
        "invalid_json_count": 0,
        "messages": [],
        "setup": Setup(model, "llama_cpp", "schema", 0),
    }
    return Result(id=id, passed=passed, **fields | changes)


def retry_without_pausing():
    """For a sandbox to call."""
    player.PAUSES = (0,) * len(player.PAUSES)
