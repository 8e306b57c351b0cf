"""What the views share."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from workspace.errors import Refused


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
