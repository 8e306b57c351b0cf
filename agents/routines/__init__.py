"""Drivers written in code: they do the routine, and ask the model only where judgement is needed."""
