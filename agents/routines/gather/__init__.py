"""Gather: from the sources listed in a note to new rows of a table."""

from agents.routines.gather.gathering import Gather
from agents.routines.gather.settings import GatherSettings
from agents.routines.routine import Routine

GATHER = Routine(
    name="gather",
    about="Gather: add what is new in feeds and lists of links to a table",
    settings=GatherSettings,
    steps=Gather,
)
