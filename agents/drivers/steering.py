"""Narrowing a step's schema to what can work now. It changes no message, and takes no step itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from agents.drivers.driver import Call
from agents.drivers.step_schema import writable_columns
from agents.models import Step
from agents.step_format import wire
from agents.step_format.schema import Schema, closed, step_of
from agents.tools import claims
from agents.tools.context import Context
from agents.tools.repeats import done_before, gist
from agents.tools.tables import DEFAULT_LIMIT
from agents.tools.tool import TOOLS, Tool, switched_on
from agents.web.address import addresses_in
from workspace.members import OWNER_NAME
from workspace.models import Table
from workspace.text import name_key, names_in

# Hosted services limit a schema's size. Past this many choices, an argument is left free.
MAX_CHOICES = 60
_TOLD_TO_ASK = re.compile(r"\bask (?:me|which|what|first)\b|\b(?:check|confirm)(?: \w+){0,5} with me\b", re.I)
_HEDGE = re.compile(r"\b(?:if|unless|when|not|never|without|no need)\b|n['’]t", re.IGNORECASE)
_LOOKS_FIRST = re.compile(r"(?:^|[.\n]\s*)(?:read|find|look)\b", re.IGNORECASE)
_ONLY_APPENDS = re.compile(r"(?!.*\b(?:replace|change|rewrite|new note)\b).*\bappend\b.*", re.I | re.DOTALL)
_APPENDS = re.compile(r"\b(?:append|add)\b", re.IGNORECASE)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {"a": 1, "an": 1} | {word: count for count, word in enumerate(_NUMBER_WORDS, 1)}
_UNITS = {"minute": 1, "hour": 60, "day": 1440, "week": 10080}
_SPAN = re.compile(rf"\bin (\d{{1,5}}|{'|'.join(_COUNTS)}) ({'|'.join(_UNITS)})s?(?=[.,;]|$| to\b)", re.I)
_ANY_TIME = re.compile(
    r"\b(?:minutes?|hours?|\w*days?|weeks?|months?|tomorrow|tonight|noon"
    r"|before|after|\d\d?(?::\d\d| ?[ap]m))\b",
    re.I,
)
_NO_DOUBLES = re.compile(r"\b(?:missing|duplicates?|already (?:there|listed|in))\b", re.IGNORECASE)
_POINTS_TO_PAGE = r"\b(?:read|fetch|open|use|from|check|see|visit|at|on)\s+"


class Steering:
    """The choices for a run's next step."""

    def __init__(self, context: Context, tables: Sequence[Table]) -> None:
        self.context, self.tables, self.request = context, tables, context.run.trigger_text
        self.tools = {tool.name: tool for tool in switched_on(context.agent.tools)}

    def schema(self, but: Iterable[Call] = ()) -> Schema:
        """Returns the step's schema, less the calls that are like those in `but`."""
        offered = {name: self._arguments(tool, but) for name, tool in self.tools.items()}
        offered = {name: choices for name, choices in offered.items() if choices}
        withheld = self._withheld(offered)
        steps = (
            step_of(name, {"anyOf": choices} if self.tools[name].is_per_table else choices[0])
            for name, choices in offered.items()
            if name not in withheld
        )
        return {"anyOf": list(steps)}

    def is_repeat(self, call: Call) -> bool:
        """Says whether the run has already made this call, and would gain nothing by it."""
        if TOOLS[call.tool].exempt:
            return False
        if done_before(self.context, call.tool, call.args):
            return True
        reads = TOOLS[call.tool].reads
        for step in reversed(self.context.steps):
            result = step.result or {}
            if step.error == wire.CONFLICT or (reads and step.tool in TOOLS and TOOLS[step.tool].writes):
                return False  # Things may have changed since.
            # Once every match was shown, another limit shows nothing new.
            whole = {"limit": None} if result.get("total") == len(result.get("rows", ())) else {}
            if step.tool == call.tool and gist(step.args | whole) == gist(call.args | whole):
                return not step.trimmed
        return False

    # What exists

    def _arguments(self, tool: Tool, but: Iterable[Call]) -> list[Schema]:
        spent = [call for call in but if call.tool == tool.name]
        if tool.name == "table_update":
            return list(self._updates(tool, {call.args["row"] for call in spent}))
        if spent:
            return []
        if tool.is_per_table:
            return [
                tool.schema(*table) for table in writable_columns(self.context.scope, self.tables).items()
            ]
        arguments, (name, choices) = tool.schema()["properties"], self._choices(tool.name)
        if tool.name == "table_read":
            arguments["limit"] = arguments["limit"] | {"minimum": DEFAULT_LIMIT}
        if choices is None or len(choices) > MAX_CHOICES:
            return [closed(arguments, tool.optional)]
        return [closed(arguments | {name: {"enum": choices}})] if choices else []

    def _choices(self, tool: str) -> tuple[str, Sequence[str | int] | None]:
        """Returns the argument that names something, and all that it could name, or None if that is open."""
        setup = self.context.setup
        match tool:
            case "table_read":
                return "table", [table.name for table in self.tables] if len(self.tables) == len(
                    setup.tables
                ) else None
            case "note_read":
                return "title", [*self._notes, *self._next_parts(tool)]
            case "note_write" if _ONLY_APPENDS.fullmatch(self.request):
                return "mode", ["append"]
            case "note_write" if self._is_redoing_a_replacement():
                return "mode", ["replace"]
            case "follow_up" if spans := self._minutes():
                return "minutes", spans
            case "task_add":
                return "to", [*(agent.name for agent in (*setup.others, setup.agent)), OWNER_NAME]
            case "web_fetch" if self._unread_pages:
                return "url", list(
                    dict.fromkeys([*self._addresses(self.context.shown()), *self._next_parts(tool)])
                )
        return "", None

    def _updates(self, tool: Tool, spent: set[int]) -> Iterator[Schema]:
        read: dict[int, str] = {}  # The key of each row's table.
        for step in self.context.steps:
            rows = (int(key.removeprefix("row:")) for key in step.seen if key.startswith("row:"))
            read |= dict.fromkeys(rows, name_key(step.args.get("table", "")))
            if step.tool == tool.name and step.error == wire.CONFLICT:
                read.pop(step.args["row"], None)
        for table in self.tables:
            own = sorted(pk for pk, key in read.items() if key == table.key and pk not in spent)
            for name, columns in writable_columns(self.context.scope, [table] if own else []).items():
                arguments = tool.schema(name, columns)["properties"]
                yield closed(arguments | ({"row": {"enum": own}} if len(own) <= MAX_CHOICES else {}))

    @cached_property
    def _notes(self) -> list[str]:
        """Returns the titles that the run could know of: those at its start, and those in its results."""
        written = (step.result["title"] for step in self.context.done("note_write"))
        hits = (hit for step in self.context.done("search") for hit in step.result["results"])
        found = (hit["title"] for hit in hits if hit["kind"] == "note")
        return list(dict.fromkeys([*(note.title for note in self.context.setup.notes), *written, *found]))

    def _is_redoing_a_replacement(self) -> bool:
        last = self._tried("note_write")[-1:]
        return any(step.error == wire.CONFLICT for step in last) and not _APPENDS.search(self.request)

    def _minutes(self) -> list[int]:
        """Returns the request's spans of time in minutes, if it says when to look again in no other way."""
        spans = [
            (_COUNTS.get(count.lower()) or int(count)) * _UNITS[unit.lower()]
            for count, unit in _SPAN.findall(self.request)
        ]
        is_plain = len(spans) == len(_ANY_TIME.findall(self.request)) and all(
            5 <= one <= 10080 for one in spans
        )
        return sorted(set(spans)) if is_plain else []

    def _next_parts(self, tool: str) -> list[str]:
        return [step.result["next"] for step in self.context.done(tool) if "next" in step.result]

    @staticmethod
    def _addresses(text: str) -> list[str]:
        """Returns the addresses in the text, spelled as they are there if that can be told."""
        return [url if url in text else url.removesuffix("/") for url in addresses_in(text)]

    # What comes first

    def _withheld(self, offered: dict[str, list[Schema]]) -> set[str]:
        """Returns the tools that must wait for a read or a question which is on offer."""
        acts = {name for name in offered if self.tools[name].writes} | {"finish"}
        if "ask" in offered and self._must_ask():
            return acts
        if "web_fetch" in offered and self._unread_pages:
            return acts - {"table_create"}
        if self._conflict_to_read(offered):
            return acts
        if self.context.steps and (last := self.context.steps[-1]).tool == "finish" and len(offered) > 1:
            # It has just been told that its work isn't done. What it claimed to have done, it now has to do.
            must_write = len(acts) > 1 and claims.is_claim(last.args["summary"]) and self._has_read()
            return {name for name in offered if must_write and self.tools[name].reads} | {"finish"}
        filled = any(table.row_count and names_in(self.context.about, table.name) for table in self.tables)
        if "table_read" in offered and _NO_DOUBLES.search(self.request) and not self._tried("table_read"):
            return {"table_add"} if filled or len(self.tables) == 1 else set()
        if any(step.tool != "ask" for step in self.context.steps):
            return set()
        if self._builds_on_a_read(offered):
            return acts
        if served := [self.tools[name] for name in offered if self.tools[name].is_final]:
            # What the work needs may be anywhere, and a server needn't say which of its tools only read.
            unsure = set() if any(tool.reads for tool in served) else {tool.name for tool in served}
            return acts - unsure if _LOOKS_FIRST.search(self.request) else set()
        needs_facts = acts - {"table_create", "table_add", "remember"}
        if not _LOOKS_FIRST.search(self.request):
            needs_facts.discard("follow_up")  # The looking may be for later.
        tables = [table.name for table in self.tables if table.row_count and "table_read" in offered]
        if any(names_in(self.request, name) for name in (*tables, *self._notes * ("note_read" in offered))):
            return needs_facts
        # With nowhere else to look and no way to add a row, the work can only be about a table.
        if tables and not {"note_read", "web_fetch", "table_add", "search"}.intersection(self.tools):
            return needs_facts
        return set()

    def _builds_on_a_read(self, offered: dict[str, list[Schema]]) -> bool:
        """Says whether a question follows an answer that was read somewhere. What it read isn't carried."""
        used = {step["tool"] for turn in self.context.run.earlier_turns[-1:] for step in turn["steps"]}
        has_read = any(self.tools[name].reads for name in used.intersection(offered))
        return has_read and not claims.asks_for_a_change(self.request)

    def _has_read(self) -> bool:
        return any(key.startswith(("row:", "note:")) for step in self.context.steps for key in step.seen)

    def _tried(self, tool: str) -> list[Step]:
        return [step for step in self.context.steps if step.tool == tool]

    def _sentences(self) -> list[str]:
        return re.split(r"[.!?](?:\s|$)|\n", self.request)

    def _must_ask(self) -> bool:
        told = any(_TOLD_TO_ASK.search(one) and not _HEDGE.search(one) for one in self._sentences())
        return told and not self._tried("ask")

    @cached_property
    def _unread_pages(self) -> list[str]:
        """Returns the pages that the request points to, until one has been asked for."""
        pointed = re.findall(rf"{_POINTS_TO_PAGE}(https?://\S+)", self.request, re.IGNORECASE)
        return [] if self._tried("web_fetch") else addresses_in(" ".join(pointed))

    def _conflict_to_read(self, offered: dict[str, list[Schema]]) -> bool:
        last = self.context.steps[-1:]
        if not last or last[0].error != wire.CONFLICT:
            return False
        return ("note_read" if last[0].tool == "note_write" else "table_read") in offered
