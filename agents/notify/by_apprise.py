"""Sending through Apprise. It is imported on first use, as loading its services takes half a second."""

import re
from typing import TYPE_CHECKING

from agents.notify.errors import REJECTING_STATUSES, Rejected, Undelivered, need_secret
from agents.notify.texts import CUT
from workspace.errors import Refused

if TYPE_CHECKING:
    from apprise import NotifyBase

SECONDS = 20


def service_name(address: str) -> str:
    return str(_service(address).service_name)


def send(address: str, *, title: str, body: str) -> None:
    from apprise import Apprise, AppriseResultStatus, NotifyFormat
    from apprise.plugins.email import NotifyEmail

    need_secret(address, "address")
    service = _service(address)
    # A service without titles gets the title as the body's first line.
    room = service.body_maxlen - (0 if service.title_maxlen else len(title) + 2)
    if len(body) > room and not isinstance(service, NotifyEmail):  # An email has room for anything.
        body = body[: max(room - len(CUT), 0)] + CUT
    result = Apprise(service).notify(body or title, title, body_format=NotifyFormat.TEXT, timeout=SECONDS)
    if result.status == AppriseResultStatus.TIMEOUT:
        raise Undelivered(f"{service.service_name} gave no answer within {SECONDS} seconds.")
    if not result:
        raise _failure(str(service.service_name), " ".join(entry.message for entry in result.logs()))


def _service(address: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset

    asset = AppriseAsset(app_id="Tholos", app_desc="Tholos", image_url_mask="", image_url_logo="")
    if service := Apprise.instantiate(address, asset=asset):
        return service
    raise Refused(
        "Apprise can't use that address. It should look like ntfys://ntfy.sh/TOPIC or "
        "mailtos://USER:PASSWORD@example.com, with any @, / or # in a password written as %40, %2F or %23."
    )


def _failure(name: str, log: str) -> Undelivered:
    """Returns an error for the kind of failure in Apprise's log, whose own words quote topics and tokens."""
    if found := re.search(r"error=([1-5]\d\d)\b", log):
        status = int(found[1])
        advice = " Check the password or token in its address." if status in (401, 403) else ""
        kind = Rejected if status in REJECTING_STATUSES else Undelivered
        return kind(f"{name} answered with status {status}.{advice}")
    if "connection error" in log.lower():
        return Undelivered(f"Couldn't connect or sign in to {name}. Check its address and the network.")
    return Undelivered(f"{name} didn't take the notice. Check its address.")
