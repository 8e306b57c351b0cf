"""The Settings page's part on backups and pruning."""

from django.contrib import messages
from django.forms import modelform_factory
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents.views.common import cleaned
from tholos_site.data import upkeep
from tholos_site.models import Upkeep
from workspace.text import counted

DetailForm = modelform_factory(Upkeep, fields=["detail_days"])


@require_POST
def keep_detail(request: HttpRequest) -> HttpResponse:
    days = cleaned(DetailForm(request.POST)).cleaned_data["detail_days"]
    upkeep.keep_detail(days=days)
    messages.success(request, f"The steps of a run are now kept for {counted(days, 'day')}.")
    return redirect("settings")
