"""The errors that say why a model gave no reply, sorted by what the caller can do about it."""

from workspace.errors import Refused


class ModelError(Refused):
    """A failure to get a reply. Unless it is a subclass, the owner has to change something first."""


class Unavailable(ModelError):
    """The same request may work later; `retry_after` is the wait in seconds, if one was named."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoAnswer(Unavailable):
    """The server is down, hung, or died in the middle of its reply."""


class TooSlow(NoAnswer):
    """The time that the reply was given has run out."""


class Overflow(ModelError):
    """The messages don't fit the model's context. The sizes are in tokens, where the server gave them."""

    def __init__(self, message: str, prompt_tokens: int | None = None, context: int | None = None) -> None:
        super().__init__(message)
        self.prompt_tokens = prompt_tokens
        self.context = context
