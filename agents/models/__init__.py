from agents.models.alerts import Alert, AlertMatch
from agents.models.limits import Limits
from agents.models.mcp import McpServer, McpTool
from agents.models.notify import Bot, Channel, HandledUpdate, Notice
from agents.models.routines import DigestedRow, RoutineState, SeenItem, StateChange, WaitingItem
from agents.models.runs import AddressCursor, Dismissal, DryRun, FetchedPage, KnownAddress, Run, Step
from agents.models.servers import ApiKey, ModelServer
from agents.models.sites import SiteHeader
from agents.models.team import Agent, Schedule, Team

__all__ = [
    "AddressCursor",
    "Agent",
    "Alert",
    "AlertMatch",
    "ApiKey",
    "Bot",
    "Channel",
    "DigestedRow",
    "Dismissal",
    "DryRun",
    "FetchedPage",
    "HandledUpdate",
    "KnownAddress",
    "Limits",
    "McpServer",
    "McpTool",
    "ModelServer",
    "Notice",
    "RoutineState",
    "Run",
    "Schedule",
    "SeenItem",
    "SiteHeader",
    "StateChange",
    "Step",
    "Team",
    "WaitingItem",
]
