"""Writing the facts that an agent keeps between runs."""

from django.db import transaction

from workspace.history import Writer, record_creation
from workspace.models import Member, Memory
from workspace.text import checked_name

MAX_MEMORY = 200


@transaction.atomic
def add_memory(*, member: Member, text: str, by: Writer) -> Memory:
    """Save a fact, or return the memory that already says the same."""
    text = checked_name(text, "A memory", MAX_MEMORY)
    if known := Memory.live.filter(member=member, text=text).first():
        return known
    memory = Memory.objects.create(member=member, text=text, updated_by=by.author, untrusted=by.untrusted)
    record_creation(memory, by=by, after={"text": text})
    return memory
