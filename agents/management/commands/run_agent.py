import json
import shlex
from typing import Any

from django.core.management.base import CommandError, CommandParser

from agents import decisions, foreground, runs
from agents.loop import Runtime
from agents.members import find_agent
from agents.models import Agent, Run, Step
from agents.reports import run_report
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable, shorten


class Command(TholosCommand):
    help = "Run an agent in this process, until it ends or waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--message", help="What to tell it. Without one, it runs as its schedule would.")
        what.add_argument("--resume", type=int, metavar="RUN", help="Carry on with one of its runs.")
        parser.add_argument("--json", action="store_true", help="Print only the run, as JSON.")

    def handle(self, *, name: str, message: str | None, resume: int | None, **options: Any) -> None:
        agent = find_agent(name)
        foreground.refuse_if_paused(agent)
        run = (
            runs.run_now(agent=agent, message=message, workers=False)
            if resume is None
            else _own(agent, resume)
        )
        try:
            run = foreground.follow(
                run.pk, Runtime() if options["json"] else Runtime(after_step=self.show_step)
            )
        except KeyboardInterrupt:
            raise Refused(f"Interrupted. Carry on with `{_resuming(run)}`.") from None
        if options["json"]:
            self.write_json(run_report(run))
        else:
            self.show_ending(run)
        if run.status == Run.Status.FAILED:
            raise CommandError(f"Run {run.pk} failed: {printable(run.error)}")

    def show_step(self, step: Step) -> None:
        lines = [f"{step.number}. {step.tool} {_brief(step.args)}"]
        if step.thought:
            lines.append(f"   thought: {step.thought}")
        if step.tool != "finish":
            lines.append(f"   {step.status}" + (f": {_brief(step.result)}" if step.result else ""))
        self.stdout.write("\n".join(map(printable, lines)))

    def show_ending(self, run: Run) -> None:
        if run.status == Run.Status.DONE:
            self.stdout.write(f"Run {run.pk} is done: {printable(run.summary)}")
        elif run.status != Run.Status.FAILED:
            self.stdout.write(f"Run {run.pk} is {run.status}. {printable(run.notice)}")
        for approval in decisions.pending().filter(step__run=run):
            how = (
                f"answer {approval.pk} TEXT"
                if approval.is_question
                else f"decide {approval.pk} approve|deny|always"
            )
            self.stdout.write(f"{printable(approval.reason)} Use `tholos {how}`.")
        if run.is_open:
            self.stdout.write(f"A running server carries on with it. Without one, use `{_resuming(run)}`.")


def _own(agent: Agent, pk: int) -> Run:
    run = runs.find_run(pk)
    if run.agent != agent:
        raise Refused(f"Run {pk} is {run.agent}'s, not {agent}'s.")
    return runs.continuation_of(run)


def _resuming(run: Run) -> str:
    return f"tholos run_agent {shlex.quote(run.agent.name)} --resume {run.pk}"


def _brief(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 400)
