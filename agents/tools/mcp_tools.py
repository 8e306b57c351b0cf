"""The tools of MCP servers. Each is declared from its record whenever it is looked up."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from agents.mcp_client import link, listing
from agents.mcp_client.definitions import TOOL_NAME, Reading, digest, reading_of
from agents.models import McpTool, Step
from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.step_format.schema import closed
from agents.tools.context import Context
from agents.tools.results import Failure, Result, Shown
from agents.tools.tool import Family, Outside, OutsideTool, Preview, Target, Tool
from policies.models import Approval
from workspace.errors import Refused

CHANGED = "it has changed, and is off until the owner has looked at it"
DROPPED = "its server no longer offers it"
DELETED = "its server was deleted"
_MAX_TEXT = 4 * wire.MAX_RESULT


@dataclass(frozen=True, kw_only=True)
class Answer(Result):
    text: str
    listed: listing.Listing
    untrusted: bool = True
    sent: str = Step.Sent.ANSWERED

    def within(self, room: int) -> Shown:
        return {"notice": wire.UNTRUSTED_ANSWER, "text": self.text}, {}


@dataclass(frozen=True, kw_only=True)
class Trouble(Failure):
    listed: listing.Listing | None = None
    untrusted: bool = True


def _call(record: McpTool, outside: Outside, step: Step) -> Result:
    sent, listed = Step.Sent.NO, None
    try:
        with link.connect(record.server) as linked:
            listed = listing.listing_of(linked.tools)
            if digest(offered := listed.get(record.own_name)) != digest(record.accepted):
                return Trouble(_unusable(CHANGED if offered else DROPPED), listed=listed)
            sent = Step.Sent.UNANSWERED
            result = linked.call(record.own_name, step.args)
    except Refused as error:
        outcome = wire.MAYBE_DONE if sent else "Nothing was sent."
        return Trouble(f"{error} {outcome}", listed=listed, sent=sent)
    text = _text_of(result)[:_MAX_TEXT]
    if result.get("isError"):
        return Trouble(f"{record.server} says: {text or 'it failed'}", listed=listed, sent=Step.Sent.ANSWERED)
    return Answer(text=text, listed=listed)


def _text_of(result: Payload) -> str:
    def text(part: dict[str, Any]) -> str:
        found = part.get("text", part.get("resource", {}).get("text", part.get("uri")))
        return f"[{part['type']} left out]" if found is None else str(found)

    structured = result.get("structuredContent")
    if (parts := result.get("content", [])) or structured is None:
        return "\n".join(map(text, parts))
    return json.dumps(structured, ensure_ascii=False)


def _keep(record: McpTool, context: Context, step: Step, result: Result) -> None:
    if isinstance(result, Answer | Trouble) and result.listed is not None:
        listing.keep(record.server, result.listed)


def _unusable(why: str) -> str:
    return f"This tool can't be used: {why}. Nothing was sent."


def _previews(server: str, off: str, held: Sequence[Approval]) -> Iterable[Preview]:
    lead, rest = "The server ", " will get exactly these arguments, and act on them."
    return [Preview(lead=lead, subject=server, rest=rest, futile=off, is_final=True)] * len(held)


@lru_cache(maxsize=512)
def _reading(accepted: str) -> Reading:
    return reading_of(json.loads(accepted))


def _declared(name: str, record: McpTool | None) -> Tool:
    """Returns the tool of a record. One without a record is off, since old steps and rules still name it."""
    server = name.partition(".")[0]
    if record is None:
        reading, off = Reading(closed({})), DELETED
    else:
        reading = _reading(json.dumps(record.accepted))
        off = (CHANGED if record.offered else DROPPED) if record.is_off else reading.problem
    return OutsideTool(
        name=name,
        line=f"{name}({reading.signature}): {reading.summary}".removesuffix(": "),
        arguments=reading.schema["properties"],
        optional=frozenset(reading.schema["properties"]) - set(reading.schema["required"]),
        words=f"use {name}",
        target_words=f"use {name}",
        call_words=lambda args: f"use {name}",
        target=lambda context, args: Target(server, problem=off and _unusable(off)),
        targets="server",
        only_target=server,
        is_final=True,
        off=off,
        reads=reading.only_reads,
        # A digest, because a server may well tell `a.txt` from `A.txt`.
        identity=lambda args: None if reading.only_reads else digest(args),
        content=() if reading.only_reads else tuple(reading.schema["properties"]),
        previews=partial(_previews, server, off.replace("the owner has", "you have")),
        run=partial(_call, record) if record else lambda outside, step: Failure(_unusable(off)),
        keep=partial(_keep, record) if record else lambda context, step, result: None,
    )


def _find(name: str) -> Tool | None:
    if not TOOL_NAME.fullmatch(name):
        return None
    return _declared(name, McpTool.objects.select_related("server__api_key").filter(name=name).first())


MCP_TOOLS = Family(
    name="mcp",
    find=_find,
    all=lambda: [_declared(one.name, one) for one in McpTool.objects.select_related("server__api_key")],
)
