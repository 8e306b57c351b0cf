"""The tools for tasks. Only MCP clients read one, and only routines update or close one of their own."""

from dataclasses import replace

from django.db.models import Q
from django.utils.text import capfirst

from agents.models import Agent, Run, Step
from agents.runs import handoffs, limits
from agents.step_format import wire
from agents.step_format.parsing import Args
from agents.step_format.schema import INTEGER, STRING
from agents.tools import search
from agents.tools.context import Context
from agents.tools.results import Failure, Plain, Result
from agents.tools.tool import Preview, Target, WorkspaceTool, is_added
from policies.scopes import scope_of
from workspace.board import update_task
from workspace.errors import Refused
from workspace.members import OWNER_KEYS, find_member
from workspace.models import Member, Task

NOT_OPEN = "The task is no longer open"
_STAGES = {"running": "working", "waiting": "waiting", "failed": "failed", "stopped": "stopped"}


def _as_target(member: Member) -> Target:
    return Target(member.key, OWNER_KEYS[1:] if member.is_owner else tuple(member.former_keys))


def _widens_scope(context: Context, member: Member) -> bool:
    """Says whether the task could have a model reach what its sender may not. A routine reads no task."""
    if context.run.routine or context.owner_named(member.name):
        return False
    other = Agent.live.filter(member=member, routine="").first()
    if other is None:
        return False
    if set(filter(is_added, other.tools)).difference(context.agent.tools):
        return True
    return bool(context.scope.lines) and not context.scope.includes(scope_of(member))


def _new_assignee(context: Context, args: Args) -> Target:
    if (member := find_member(args["to"])) and not member.is_client:
        return replace(_as_target(member), widens_scope=_widens_scope(context, member))
    return Target.named(args["to"], None, problem=wire.UNKNOWN_AGENT.format(name=args["to"]))


def _add(context: Context, step: Step) -> Result:
    if (assignee := find_member(step.args["to"])) is None:
        raise Refused(wire.UNKNOWN_AGENT.format(name=step.args["to"]))
    if not assignee.is_owner and limits.stops_handoff(context.run):
        return Failure("This work has been handed over too often. The owner was told. Finish now.")
    title, details, by = step.args["title"], step.args["details"], context.writer(step)
    task = handoffs.assign_task(assignee=assignee, title=title, details=details, by=by, parent=context.run)
    return Plain({"task": task.pk})


def _preview(args: Args) -> Preview:
    return Preview(
        lead=f"{capfirst(args['to'])} will get this task:", heading=args["title"], quote=args["details"]
    )


TASK_ADD = WorkspaceTool(
    name="task_add",
    line="task_add(to, title, details): assign work to a teammate or you.",
    arguments={"to": STRING, "title": STRING, "details": STRING},
    words="hand out tasks",
    target_words="give tasks to {}",
    targets="member",
    call_words="give {to} the task “{title}”".format_map,
    target=_new_assignee,
    previews=lambda held: (_preview(one.args) for one in held),
    identity=lambda args: args,
    content=("title", "details"),
    run=_add,
)


def _read(context: Context, step: Step) -> Result:
    tasks, member = Task.live.select_related("creator", "assignee"), context.agent.member_id
    if not search.finds_every_task(context):
        tasks = tasks.filter(Q(creator=member) | Q(assignee=member))
    if (task := tasks.filter(pk=step.args["task"]).first()) is None:
        raise Refused("Unknown task")
    run = task.runs.order_by("pk").last() if task.status == Task.Status.TODO else None
    fields = {"task": task.pk, "status": _STAGES.get(run.status, task.status) if run else task.status}
    fields |= {"result": task.result} if task.result else {}
    if run and (reason := _holdup(run)):
        fields["reason"] = reason
    fields |= {"from": task.creator.name, "to": task.assignee.name, "title": task.title}
    # A failed run's error may quote what it had read.
    untrusted = task.untrusted or bool(run and run.error and run.untrusted)
    return Plain(fields | {"details": task.details}, untrusted=untrusted)


def _holdup(run: Run) -> str:
    if run.is_open and run.agent.paused:
        return f"{run.agent} is paused."
    return (
        "It waits for the owner."
        if run.status == Run.Status.WAITING and not run.due_at
        else run.error or run.notice
    )


TASK_READ = WorkspaceTool(
    name="task_read",
    arguments={"task": INTEGER},
    words="read tasks",
    call_words="read task {task}".format_map,
    reads=True,
    run=_read,
)


def _own(context: Context, args: Args) -> Task | None:
    own = Task.live.filter(creator=context.agent.member_id, status=Task.Status.TODO)
    return own.select_related("assignee").filter(pk=args["task"]).first()


def _assignee(context: Context, args: Args) -> Target:
    return _as_target(task.assignee) if (task := _own(context, args)) else Target(problem=NOT_OPEN)


def _change(context: Context, step: Step, **fields: str) -> Result:
    if (task := _own(context, step.args)) is None:
        raise Refused(NOT_OPEN)
    update_task(task=task, version=task.version, by=context.writer(step), assignee=None, **fields)
    if task.status != Task.Status.TODO:
        handoffs.stop_task(task=task)
    return Plain({"task": task.pk})


TASK_UPDATE = WorkspaceTool(
    name="task_update",
    arguments={"task": INTEGER, "title": STRING, "details": STRING},
    words="update its own tasks",
    target_words="update its own tasks for {}",
    targets="member",
    call_words="update task {task} to “{title}”".format_map,
    target=_assignee,
    run=lambda context, step: _change(context, step, title=step.args["title"], details=step.args["details"]),
)

TASK_CLOSE = WorkspaceTool(
    name="task_close",
    arguments={"task": INTEGER, "result": STRING},
    words="close its own tasks",
    target_words="close its own tasks for {}",
    targets="member",
    call_words="close task {task}".format_map,
    target=_assignee,
    run=lambda context, step: _change(context, step, status=Task.Status.DONE, result=step.args["result"]),
)
