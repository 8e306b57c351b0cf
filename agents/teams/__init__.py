"""Team files: a scenario's `workspace` object, in which an agent may add schedules, a routine and a scope."""
