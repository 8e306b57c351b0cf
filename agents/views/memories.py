"""Editing what an agent remembers."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from agents.models import Agent
from agents.views.common import cleaned
from agents.views.forms import MemoryForm
from workspace.errors import Refused
from workspace.history import Conflict, by_owner
from workspace.memories import add_memory, delete_memory, update_memory
from workspace.models import Memory
from workspace.trust import trust_record


@require_POST
def add(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent.live, pk=pk)
    add_memory(member=agent.member, text=request.POST.get("text", ""), by=by_owner("Added a memory"))
    messages.success(request, f"{agent} will remember that.")
    return redirect("agent", pk)


@require_POST
def change(request: HttpRequest, pk: int) -> HttpResponse:
    memory = get_object_or_404(Memory.objects.select_related("member__agent"), pk=pk)
    data = cleaned(MemoryForm(request.POST)).cleaned_data
    try:
        messages.success(request, _change(memory, **data))
    except Conflict as conflict:
        lost = f" You wrote: {data['text']}" if data["action"] == "save" else ""
        messages.warning(request, f"{conflict}{lost}")
    return redirect("agent", memory.member.agent.pk)


def _change(memory: Memory, *, action: str, text: str, version: int) -> str:
    match action:
        case "save":
            update_memory(memory=memory, text=text, version=version, by=by_owner("Edited a memory"))
            return "Saved the memory."
        case "forget":
            delete_memory(memory=memory, version=version, by=by_owner("Deleted a memory"))
            return f"{memory.member} has forgotten: {memory.text}"
        case "trust":
            trust_record(subject=memory, version=version, by=by_owner("Trusted a memory"))
            return "You now trust this memory."
    raise Refused("Choose to save the memory, forget it or trust it.")
