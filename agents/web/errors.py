"""The error that says why an address could not be read, and its kinds."""

from enum import StrEnum

from workspace.errors import Refused


class Failure(StrEnum):
    REFUSED_ADDRESS = "refused address"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    TOO_LARGE = "too large"
    BLOCKED = "blocked by the site"
    NEEDS_JAVASCRIPT = "needs JavaScript"
    NOT_FOUND = "not found"
    RATE_LIMITED = "rate limited"
    SERVER_ERROR = "server error"
    UNREADABLE = "unreadable"


class Disallowed(Exception):
    """What the check of an address raises where the owner's rules stop it."""

    @property
    def may_be_approved(self) -> bool:
        return False


class FetchError(Refused):
    """A failure, as `Kind: detail.` The detail is our own words: a model sees it with no untrusted label."""

    def __init__(self, kind: Failure, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.kind[0].upper()}{self.kind[1:]}: {self.detail}."
