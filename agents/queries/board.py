"""A task's stage on the board, and the chain of tasks that it came from and that came of it."""

from collections import defaultdict
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.db.models.expressions import RawSQL

from agents.models import Run
from workspace.models import Task

MAX_CHAIN = 100
# The task's ancestors, then everything below any of them: one query, however long the chain is.
_CHAIN = """
    WITH RECURSIVE
        above (id, parent_id) AS (
            SELECT id, parent_id FROM workspace_task WHERE id = %s
            UNION ALL SELECT t.id, t.parent_id FROM workspace_task t JOIN above ON t.id = above.parent_id
        ),
        below (id) AS (
            SELECT id FROM above WHERE parent_id IS NULL
            UNION ALL SELECT t.id FROM workspace_task t JOIN below ON t.parent_id = below.id
        )
    SELECT id FROM (SELECT id FROM below LIMIT %s) AS nearest UNION SELECT id FROM above
"""


def chain_of(task: Task) -> list[tuple[int, Task]]:
    """Returns each task of the chain with its depth, followed by its handoffs. A lone task has no chain."""
    tasks = Task.objects.filter(pk__in=RawSQL(_CHAIN, [task.pk, MAX_CHAIN]))
    handoffs = defaultdict(list)
    for one in with_stage(tasks.select_related("assignee", "creator")).order_by("-pk"):
        handoffs[one.parent_id].append(one)
    chain = []
    ahead = [(0, root) for root in handoffs[None]]
    while ahead:
        depth, one = ahead.pop()
        ahead += [(depth + 1, later) for later in handoffs[one.pk]]
        if not one.deleted:
            chain.append((depth, one))
    return chain if len(chain) > 1 else []


def with_stage(tasks: QuerySet[Task]) -> QuerySet[Any]:
    """Gives each task a `stage`: its status or, while its run is under way, `working` or `waiting`."""
    own = Run.objects.filter(task=OuterRef("pk"))
    under_way = (
        When(Exists(own.filter(status=status)), status=Task.Status.TODO, then=Value(stage))
        for status, stage in ((Run.Status.RUNNING, "working"), (Run.Status.WAITING, "waiting"))
    )
    return tasks.annotate(stage=Case(*under_way, default=F("status")))
