"""Tools and rules in the owner's words. Pure."""

from policies.models import ANY, Decision, Rule

# What a tool does, and how it goes on when a rule names a target.
TOOLS = {
    "table_read": ("read tables", "read the table {}"),
    "table_add": ("add rows", "add rows to {}"),
    "table_update": ("change rows", "change rows in {}"),
    "table_create": ("create tables", "create the table {}"),
    "note_read": ("read notes", "read the note {}"),
    "note_write": ("write notes", "write the note {}"),
    "search": ("search the workspace", ""),
    "web_fetch": ("fetch web pages", "fetch pages from {}"),
    "task_add": ("hand out tasks", "give tasks to {}"),
    "ask": ("ask you questions", ""),
    "remember": ("remember facts", ""),
    "follow_up": ("come back later", ""),
}
TOOL_CHOICES = [(tool, words.capitalize()) for tool, (words, _) in TOOLS.items()]
_MODALS = {Decision.ALLOW: "may", Decision.ASK: "must ask to", Decision.DENY: "may never"}


def action_words(tool: str, target: str = "") -> str:
    """What follows “may”."""
    if tool == ANY:
        return f"do anything with {target}" if target else "do anything"
    general, particular = TOOLS.get(tool, (f"use {tool}", ""))
    if not target:
        return general
    return particular.format(target) if particular else f"{general} on {target}"


def rule_words(rule: Rule) -> str:
    who = rule.member.name if rule.member else "Agents"
    action = action_words(rule.tool, "" if rule.match == ANY else rule.match)
    return f"{who} {_MODALS[Decision(rule.decision)]} {action}"
