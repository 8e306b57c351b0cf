"""Writing the facts that an agent keeps between runs."""

from django.db import transaction

from workspace.history import Writer, record_creation, revise
from workspace.models import Member, Memory
from workspace.text import checked_name

MAX_MEMORY = 200


@transaction.atomic
def add_memory(*, member: Member, text: str, by: Writer) -> Memory:
    """Saves a fact, or returns the memory that already says the same."""
    text = checked_name(text, "A memory", MAX_MEMORY)
    if known := Memory.live.filter(member=member, text=text).first():
        return known
    memory = Memory.objects.create(member=member, text=text, updated_by=by.author, untrusted=by.untrusted)
    record_creation(memory, by=by, after={"text": text})
    return memory


@transaction.atomic
def update_memory(*, memory: Memory, text: str, version: int, by: Writer) -> Memory:
    """Replaces a memory's text. It is one sentence, so the new text decides whether it is untrusted."""
    text = checked_name(text, "A memory", MAX_MEMORY)
    if text != memory.text or memory.version != version:
        before, after = {"text": memory.text}, {"text": text}
        revise(memory, by=by, version=version, before=before, after=after, text=text, untrusted=by.untrusted)
    return memory


@transaction.atomic
def delete_memory(*, memory: Memory, version: int, by: Writer) -> None:
    revise(memory, by=by, version=version, before={"text": memory.text}, after=None)
