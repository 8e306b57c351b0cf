"""What the views share."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from agents.teams.loading import Loaded
from workspace.errors import Refused
from workspace.text import shorten


def back(request: HttpRequest, message: str = "", *, fallback: str = "home") -> HttpResponse:
    """Redirects to the page that the form was on, and shows the message there."""
    if message:
        messages.success(request, message)
    page = request.headers.get("Referer", "")
    return redirect(page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else fallback)


def cleaned(form: forms.BaseForm) -> forms.BaseForm:
    """Returns the form, or refuses with its first error. Use it where only a stale page could cause one."""
    for name, errors in form.errors.items():
        raise Refused(f"{form[name].label}: {errors[0]}")
    return form


def report_loaded(request: HttpRequest, loaded: Loaded) -> None:
    lists = (
        (messages.SUCCESS, "Added", loaded.added),
        (messages.INFO, "Already there, and left as it is", loaded.kept),
        (messages.INFO, "The file says that it leaves out", loaded.left_out),
    )
    for level, label, things in lists:
        if things:
            messages.add_message(request, level, shorten(f"{label}: {'; '.join(things)}.", 600))
    for warning in loaded.warnings:
        messages.warning(request, warning)
