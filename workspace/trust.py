"""Trusting an untrusted record, once the owner has read it."""

from django.db import transaction

from workspace.history import Writer, revise, untrusted_flags
from workspace.models import Cell, Row, Versioned
from workspace.rows import untrusted_columns


@transaction.atomic
def trust_record(*, subject: Versioned, version: int, by: Writer) -> None:
    """Trusts a record at the `version` that was read: text that came since must not be vouched for."""
    cells = untrusted_columns(subject) if isinstance(subject, Row) else []
    if cells or untrusted_flags(subject) or subject.version != version:
        trusted = dict.fromkeys(subject.TRUST_FLAGS, False)
        revise(subject, by=by, version=version, before={}, after={}, untrusted_cells=cells, **trusted)
    if cells:
        Cell.objects.filter(row=subject.pk).update(untrusted=False)
