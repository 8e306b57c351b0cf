"""Drivers written in code: they do the routine, and ask the model only where judgement is needed."""

from agents.routines.state import undo_state

__all__ = ["undo_state"]
