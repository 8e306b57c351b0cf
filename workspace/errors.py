"""The one kind of error that is meant to be read: by the owner, or by a model as a tool's result."""


class Refused(Exception):
    """A request that can't be carried out. The message says why, and nothing was written."""
