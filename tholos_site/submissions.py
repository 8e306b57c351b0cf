"""A form that is sent twice, by a double tap or a browser's retry, is carried out once.

Django masks the CSRF token anew for each page, so two equal requests are one form, sent twice.
"""

import time
from collections.abc import Callable
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from tholos_site.models import Submission

# After this long, the same form from the same page is meant: the owner went back, to press it again.
REMEMBERED = timedelta(seconds=10)
LONGEST_REQUEST = timedelta(minutes=10)
WAIT_SECONDS, PAUSE_SECONDS = 30, 0.05
STILL_AT_WORK = "That is still being carried out."


def once(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not (digest := _digest(request)):
            return get_response(request)
        if earlier := _outcome_of_first(request, digest):
            return earlier
        own, location = Submission.objects.filter(digest=digest), ""
        try:
            response = get_response(request)
            location = response.get("Location") or response.get("HX-Redirect", "")
            return response
        finally:
            # Whatever creates something leads on to a page. A refused form may be sent again.
            if location:
                own.update(location=location, expires_at=timezone.now() + REMEMBERED)
            else:
                own.delete()

    return middleware


def forget_unfinished() -> None:
    """Lets the forms that a kill cut off be sent again. The server calls it as it starts."""
    Submission.objects.filter(location="").delete()


def _digest(request: HttpRequest) -> str:
    """Returns what identifies a signed-in page's POST, or "" for any other request."""
    if request.method != "POST" or not request.user.is_authenticated:
        return ""
    if not (token := request.POST.get("csrfmiddlewaretoken") or request.headers.get("X-CSRFToken")):
        return ""
    files = [(name, file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = ascii([token, request.get_full_path(), list(request.POST.lists()), files])
    return salted_hmac(__name__, sent, algorithm="sha256").hexdigest()


def _outcome_of_first(request: HttpRequest, digest: str) -> HttpResponse | None:
    """Returns the answer for a repeat, once the first has ended, or None if this one is the first."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        Submission.objects.filter(expires_at__lt=timezone.now()).delete()
        first, is_first = Submission.objects.get_or_create(
            digest=digest, defaults={"expires_at": timezone.now() + LONGEST_REQUEST}
        )
        if is_first:
            return None
        if first.location:
            return (HttpResponseClientRedirect if HtmxDetails(request) else redirect)(first.location)
        time.sleep(PAUSE_SECONDS)
    return HttpResponse(STILL_AT_WORK, content_type="text/plain; charset=utf-8", status=409)
