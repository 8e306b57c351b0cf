"""The Settings page's cookies and headers for sites."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.tools import site_headers


@require_POST
def save(request: HttpRequest) -> HttpResponse:
    typed = request.POST.get
    site_headers.set_header(site=typed("site", ""), name=typed("name", ""), value=typed("value", ""))
    return render(request, "agents/settings_sites.html")


@require_POST
def remove(request: HttpRequest) -> HttpResponse:
    site_headers.remove_header(site=request.POST.get("site", ""), name=request.POST.get("name", ""))
    return render(request, "agents/settings_sites.html")
