"""What the views share."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from workspace.errors import Refused


def back(request: HttpRequest, message: str = "", *, fallback: str = "home") -> HttpResponse:
    """Return to the page that the form was on."""
    if message:
        messages.success(request, message)
    page = request.headers.get("Referer", "")
    return redirect(page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else fallback)


def cleaned(form: forms.BaseForm) -> forms.BaseForm:
    """The form, valid. For those whose fields only a stale page could get wrong."""
    for name, errors in form.errors.items():
        raise Refused(f"{form[name].label}: {errors[0]}")
    return form
