"""The loop that takes a run from step to step, and what wakes it."""
