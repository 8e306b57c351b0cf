"""Importing watches."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents.teams.loading import naming
from agents.teams.watches.files import watches_in
from agents.teams.watches.importing import import_watches
from workspace.errors import Refused
from workspace.text import shorten


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    file = request.FILES.get("file")
    try:
        if file is None or file.file is None:
            raise Refused("Choose a backup or a list of addresses first.")
        with naming(file.name):
            watches = watches_in(file.file, prices="prices" in request.POST)
        imported = import_watches(watches=watches, allow="allow" in request.POST)
    except Refused as error:
        messages.error(request, str(error))
        return redirect("agents")
    messages.success(request, imported.summary())
    if imported.note:
        return redirect("note", imported.note.pk)
    for words, labels in imported.left_out.items():
        messages.warning(request, shorten(f"{words}: {', '.join(labels)}", 600))
    return (
        redirect("table", next(iter(imported.added)).pk) if len(imported.added) == 1 else redirect("agents")
    )
