"""What the workspace's pages share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from workspace.descriptions import Description, described
from workspace.errors import Refused
from workspace.history import Writer, by_owner, history_of
from workspace.models import Changeset, Versioned

VERSIONS_A_PAGE = 20


@contextmanager
def writing(label: str) -> Iterator[Writer]:
    """Yields a writer for one action of the owner's. If that is refused, not even its changeset stays."""
    with transaction.atomic():
        yield by_owner(label)


def number(text: str) -> int:
    """Reads an id or a version from a hidden field."""
    if not text.isdecimal() or len(text) > 18:
        raise Refused("This page is out of date. Reload it and try again.")
    return int(text)


def version_seen(request: HttpRequest) -> int:
    return number(request.POST.get("version", ""))


def typed(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, "").replace("\r\n", "\n")


def go(request: HttpRequest, url: str, message: str = "", *, undo: Changeset | None = None) -> HttpResponse:
    """Leaves a form that has done its work. Forms post through htmx so that a refusal keeps the typing."""
    if undo and undo.changes.exists():
        message = format_html('{} <a href="{}">Undo</a>', message, reverse("changeset_undo", args=[undo.pk]))
    if message:
        messages.success(request, message)
    return HttpResponseClientRedirect(url) if HtmxDetails(request) else redirect(url)


def history_page(request: HttpRequest, subject: Versioned) -> tuple[Page[int], list[Description]]:
    """Returns a page of a record's history, newest first. Versions are consecutive, so none is counted."""
    page = Paginator(range(subject.version, 0, -1), VERSIONS_A_PAGE).get_page(request.GET.get("page"))
    changes = history_of(subject).filter(version__in=list(page)).select_related("changeset").reverse()
    return page, described(list(changes))
