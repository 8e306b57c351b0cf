"""Knowing a call again, however a model respells it."""

from agents.models import Step
from agents.step_format.parsing import Args
from agents.tools.context import Context
from agents.tools.tool import TOOLS
from workspace.text import fold


def gist(value: object) -> str:
    """Returns a text that is equal for arguments that differ only in letter case, spacing or empty cells."""
    if isinstance(value, dict):
        filled = sorted((fold(name), gist(part)) for name, part in value.items())
        return ascii([pair for pair in filled if pair[1]])
    if isinstance(value, list):
        return ascii(list(map(gist, value)))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else fold(str(value)).rstrip(".")


def done_before(context: Context, tool: str, args: Args) -> Step | None:
    """Returns the step of this run that has already made this write."""
    identity = TOOLS[tool].identity
    if identity(args) is None:
        return None
    sought = gist(identity(args))
    return next((step for step in context.done(tool) if gist(identity(step.args)) == sought), None)
