"""The harness's writes to and checks of the server's database. These run in a sandbox's process."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from django.db import connection
from django.db.models import Count, F, Q

from agents import sandbox
from agents.actions.members import find_agent
from agents.llm.servers import save_server
from agents.models import Limits, ModelServer, Run, Schedule, Step
from agents.models.runs import OPEN
from agents.queries import inbox
from agents.runs import handoffs, lifecycle
from agents.teams.loading import load_team
from bench.crashes import jobs
from policies.models import Approval
from workspace import clock, database
from workspace.history import by_owner
from workspace.models import Change, Memory, Note, Table, Task
from workspace.rows import add_rows

T = TypeVar("T")


@dataclass(frozen=True)
class Glance:
    running: list[tuple[str, int]]
    """The agent and the id of each run that a worker has, or had."""
    open_runs: int
    open_jobs: int
    steps: int
    pending: dict[int, str]


def briefly(function: Callable[[], T]) -> T:
    """Calls the function and disconnects, so the next server must recover the killed one's log by itself."""
    try:
        return function()
    finally:
        connection.close()


def set_up(site: str) -> None:
    sandbox.reset(None)
    load_team(spec=jobs.team(site), name="Crash test")
    kind = ModelServer.Kind.LLAMA_CPP
    save_server(server=ModelServer(name="Scripted", kind=kind, base_url=f"{site}/v1", model="x", parallel=2))
    Limits.objects.create(pk=1, daily_runs=10**6)


def give(job: str, text: str, *, clerk: str, trigger: str) -> str:
    """Gives the clerk a job, and returns the trigger that it got: a task, if the schedule wasn't free."""
    agent = find_agent(clerk)
    if trigger == Run.Trigger.MESSAGE:
        lifecycle.run_now(agent=agent, message=text)
    elif trigger == Run.Trigger.TASK or not make_due(clerk, prompt=text):
        handoffs.assign_task(assignee=agent.member, title=job, details=text, by=by_owner("A job"))
        return Run.Trigger.TASK
    return trigger


def make_due(agent: str, *, prompt: str = "") -> bool:
    """Makes the agent's schedule due, while no server runs.

    Returns False if it is due already, or would skip its turn.
    """
    free = Schedule.objects.filter(agent=find_agent(agent), next_at__gt=clock.now())
    return bool(free.exclude(runs__status__in=OPEN).update(next_at=clock.now(), prompt=prompt))


def add_product(name: str, url: str) -> None:
    row: dict[str, str | int] = {"product": name, "url": url, "target": 10}
    add_rows(table=Table.live.get(key="products"), rows=[row], by=by_owner("A product"))


def hasten_follow_ups() -> None:
    later = Run.objects.filter(trigger=Run.Trigger.FOLLOW_UP, started_at=None, due_at__gt=clock.now())
    for pk in later.values_list("pk", flat=True):
        later.filter(pk=pk).update(due_at=clock.now())
        lifecycle.wake(pk)


def glance() -> Glance:
    unfinished = Run.objects.filter(status__in=OPEN)
    return Glance(
        running=list(unfinished.filter(status=Run.Status.RUNNING).values_list("agent__member__name", "pk")),
        open_runs=unfinished.count(),
        open_jobs=unfinished.filter(routine="").count(),
        steps=Step.objects.count(),
        pending={approval.pk: _subject(approval) for approval in inbox.pending()},
    )


def facts() -> Counter[str]:
    return Counter(_facts())


def faults() -> list[str]:
    """Returns what is wrong with the records themselves, whatever the work was."""
    found = [f"The database is damaged: {damage}"] if (damage := database.damage_in(database.file())) else []
    for run in Run.objects.exclude(status=Run.Status.DONE):
        found.append(f"Run {run.pk} of {run.agent} is {run.status}. {run.error or run.notice}")
    for step in Step.objects.exclude(status__in=(Step.Status.DONE, Step.Status.DENIED)):
        found.append(f"Step {step.number} of run {step.run_id} is {step.status}: {step.result}")
    counted = Table.objects.annotate(real=Count("rows", Q(rows__deleted=False)))
    found += [f"The row count of {table} is wrong." for table in counted.exclude(row_count=F("real"))]
    done = Step.objects.filter(status=Step.Status.DONE).values("pk")
    if stray := Change.objects.exclude(step_id=None).exclude(step_id__in=done).count():
        found.append(f"{stray} writes belong to no finished step.")
    return found


def _facts() -> Iterator[str]:
    for run in Run.objects.filter(routine="").select_related("task"):
        yield f"run {jobs.JOB.findall(run.trigger_text)[0]}: {run.status}"
    for task in Task.objects.all():
        if jobs.JOB.fullmatch(task.title):
            yield f"task {task.title}: {task.status}"
        yield from (f"alert for {product}" for product in jobs.PRODUCT.findall(task.title))
    for table in Table.objects.all():
        columns = table.columns[:1]
        for row in table.rows.prefetch_related("cells"):
            [entry] = row.values(columns).values()
            yield f"row {entry}"
            yield from [f"update of {entry}"] * (row.version - 1)
    for note in Note.objects.all():
        yield from (f"line {job}" for job in jobs.JOB.findall(note.body))
        yield from (f"digest of {item}" for item in jobs.ITEM.findall(note.body))
    yield from (f"memory {memory.text}" for memory in Memory.objects.all())
    yield from (f"approval {_subject(approval)}: {approval.status}" for approval in Approval.objects.all())


def _subject(approval: Approval) -> str:
    rows = approval.args.get("rows") or [{}]
    return str(approval.args.get("question") or rows[0].get("entry") or approval.args)
