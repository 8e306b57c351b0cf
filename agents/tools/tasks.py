"""The tools that only routines have. No model is offered them."""

from agents.models import Step
from agents.runs import handoffs
from agents.tools.context import Context
from agents.tools.results import Failure, Plain, Result
from agents.tools.tool import Target, Tool
from workspace.board import update_task
from workspace.errors import Refused
from workspace.members import OWNER_KEYS
from workspace.models import Task

NOT_OPEN = "The task is no longer open"


def _own(context: Context, step: Step) -> Task | None:
    own = Task.live.filter(creator=context.agent.member_id, status=Task.Status.TODO)
    return own.select_related("assignee").filter(pk=step.args["task"]).first()


def _assignee(context: Context, step: Step) -> Target:
    if (task := _own(context, step)) is None:
        return Target(problem=NOT_OPEN)
    member = task.assignee
    return Target(member.key, OWNER_KEYS[1:] if member.is_owner else tuple(member.former_keys))


def _change(context: Context, step: Step, **fields: str) -> Task:
    if (task := _own(context, step)) is None:
        raise Refused(NOT_OPEN)
    return update_task(task=task, version=task.version, by=context.writer(step), assignee=None, **fields)


def _task_update(context: Context, step: Step) -> Result:
    return Plain({"task": _change(context, step, title=step.args["title"], details=step.args["details"]).pk})


def _task_close(context: Context, step: Step) -> Result:
    task = _change(context, step, status=Task.Status.DONE, result=step.args["result"])
    handoffs.stop_task(task=task)
    return Plain({"task": task.pk})


def _row_skip(context: Context, step: Step) -> Result:
    """Changes nothing. It puts on the record that the model could not do a row."""
    return Failure(step.args["reason"])


TOOLS = {
    "task_update": Tool(_task_update, _assignee),
    "task_close": Tool(_task_close, _assignee),
    "row_skip": Tool(_row_skip),
}
