"""Why a channel didn't take a message. No such text quotes the far side, which may repeat the secret."""

from workspace.errors import Refused

REJECTING_STATUSES = (400, 413, 422)


class Undelivered(Refused):
    """A message that didn't leave. `retry_after` is the wait in seconds that the far side asked for."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rejected(Undelivered):
    """A refusal whose fault may lie with this one message, so the others needn't wait for it."""


def need_secret(secret: str, what: str) -> None:
    """Raises Undelivered for a channel whose secret this computer's key doesn't open."""
    if not secret:
        raise Undelivered(f"Its {what} was saved on another computer. Enter it again, under Edit.")
