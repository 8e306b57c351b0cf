"""What the server does for its data unasked: a backup a day, and pruning."""

import logging
import time
from datetime import timedelta

from django.conf import settings
from django.db import transaction

from agents.actions import pruning
from tholos_site.data import backups
from tholos_site.models import Upkeep
from workspace import board, clock, file_locks
from workspace.errors import Refused
from workspace.history import Writer
from workspace.members import owner, tholos
from workspace.models import Changeset, Member, Task

log = logging.getLogger(__name__)

AGAIN_SECONDS = 3600
FAILING = "The daily backup is failing"


class Caretaker:
    def __init__(self) -> None:
        self._next_backup = self._next_pruning = time.monotonic()

    def look(self) -> None:
        """Backs up and prunes when due. Call it every minute, as a laptop may be awake for only a few."""
        if not (busy := file_locks.take(settings.THOLOS_HOME / "upkeep.lock", seconds=0)):
            return
        try:
            if time.monotonic() >= self._next_backup and backup_is_due():
                self._next_backup = time.monotonic() + AGAIN_SECONDS
                if back_up_daily():
                    # The hour is of waking time, which a laptop may take days to gather.
                    self._next_backup = time.monotonic()
            if time.monotonic() >= self._next_pruning:
                self._next_pruning = time.monotonic() + AGAIN_SECONDS
                pruning.prune(before=clock.now() - timedelta(days=current().detail_days))
        finally:
            busy.release()


def current() -> Upkeep:
    return Upkeep.objects.filter(pk=1).first() or Upkeep(pk=1)


def keep_detail(*, days: int) -> None:
    Upkeep.objects.update_or_create(pk=1, defaults={"detail_days": days})


def has_data() -> bool:
    return Changeset.objects.exists() or Member.objects.filter(is_owner=False).exists()


def backup_is_due() -> bool:
    """Says whether today's backup is still to be taken."""
    # Never of an empty database, whose copies would push out those of one that was lost.
    taken = backups.automatic(backups.Kind.DAILY)
    return not (taken and taken[-1].day == str(backups.today())) and has_data()


def back_up_daily() -> bool:
    try:
        log.info("Backed up to %s", backups.take(backups.Kind.DAILY))
    except (Refused, OSError) as error:
        log.error("The daily backup failed: %s", error)
        _tell_of_failure(str(error))
        return False
    _withdraw_warning()
    return True


@transaction.atomic
def _tell_of_failure(reason: str) -> None:
    """Gives the owner a task about the failure: only one until a backup works, even if it is closed."""
    if current().warning_id is None:
        details = f"{reason}\n\nTholos tries again every hour, and closes this task when a backup succeeds."
        task = board.create_task(assignee=owner(), title=FAILING, details=details, by=_writer())
        Upkeep.objects.update_or_create(pk=1, defaults={"warning": task})


@transaction.atomic
def _withdraw_warning() -> None:
    if task := current().warning:
        if task.status == Task.Status.TODO and not task.deleted:
            result = "A backup has succeeded."
            board.update_task(
                task=task, version=task.version, by=_writer(), status=Task.Status.DONE, result=result
            )
        Upkeep.objects.update(warning=None)


def _writer() -> Writer:
    return Writer(tholos(), Changeset.objects.create(author=tholos(), label="The daily backup"))
