"""What held calls would do, as their tools tell it."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.tools.tool import TOOLS, Preview, call_words
from policies.models import Approval


@dataclass(frozen=True)
class Held:
    approval: Approval
    preview: Preview


def previews(approvals: Sequence[Approval]) -> list[Held]:
    found = {one: Preview(lead=f"It will {call_words(one.tool, one.args)}.") for one in approvals}
    for tool in TOOLS.values():
        if tool.previews and (own := [one for one in approvals if one.tool == tool.name]):
            found.update(zip(own, tool.previews(own), strict=True))
    return [Held(approval, preview) for approval, preview in found.items()]
