from agents.models.limits import Limits
from agents.models.runs import AddressCursor, FetchedPage, KnownAddress, Run, Step
from agents.models.servers import ApiKey, ModelServer
from agents.models.team import Agent, Schedule, Team

__all__ = [
    "AddressCursor",
    "Agent",
    "ApiKey",
    "FetchedPage",
    "KnownAddress",
    "Limits",
    "ModelServer",
    "Run",
    "Schedule",
    "Step",
    "Team",
]
