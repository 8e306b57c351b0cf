import json
import shlex
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import OperationalError

from agents.actions import dry_run
from agents.actions.members import find_agent
from agents.loop import foreground
from agents.loop.runner import Runtime
from agents.models import Agent, Run
from agents.queries import inbox
from agents.queries.reports import Report, run_report, step_report
from agents.runs import conversations, lifecycle
from agents.tools.tool import call_words
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable, shorten


class Command(TholosCommand):
    help = "Run an agent in this process, until it ends or waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--message", help="What to tell it. Without one, it runs as its schedule would.")
        what.add_argument("--say", metavar="MESSAGE", help="The same, as a turn of your conversation.")
        what.add_argument("--resume", type=int, metavar="RUN", help="Carry on with one of its runs.")
        parser.add_argument("--dry-run", action="store_true", help="Show what it would change, on a copy.")
        parser.add_argument("--json", action="store_true", help="Print only the run, as JSON.")

    def handle(self, *, name: str, message: str | None, resume: int | None, **options: Any) -> None:
        agent = find_agent(name)
        if options["dry_run"]:
            if resume is not None or options["say"] is not None:
                raise Refused("A dry run starts afresh, so it can't be used with --resume or --say.")
            self.try_out(agent, message, as_json=options["json"])
            return
        foreground.refuse_if_paused(agent)
        shown = Runtime(after_step=lambda step: self.show_step(step_report(step)))
        if resume is not None:
            run = _own(agent, resume)
        elif options["say"] is not None:
            run = conversations.say(agent=agent, message=options["say"], workers=False)
        else:
            run = lifecycle.run_now(agent=agent, message=message, workers=False)
        try:
            run = foreground.follow(run.pk, Runtime() if options["json"] else shown)
        except KeyboardInterrupt:
            raise Refused(f"Interrupted. Carry on with `{_resuming(run)}`.") from None
        except OperationalError as error:
            raise Refused(
                f"Can't write to the database: {error}. Free some disk space, then use `{_resuming(run)}`."
            ) from None
        if options["json"]:
            self.write_json(run_report(run))
        else:
            self.show_ending(run)
        if run.status == Run.Status.FAILED:
            raise CommandError(f"Run {run.pk} failed: {printable(run.error)}")

    def try_out(self, agent: Agent, message: str | None, *, as_json: bool) -> None:
        if as_json:
            report = dry_run.dry_run(agent=agent, message=message)
            self.write_json(report)
        else:
            report = dry_run.dry_run(agent=agent, message=message, on_step=self.show_step)
            self.stdout.write("\n".join(map(printable, _would(report))))
        if report["error"]:
            raise CommandError(f"The dry run failed: {printable(report['error'])}")

    def show_step(self, step: Report) -> None:
        lines = [f"{step['number']}. {step['tool']} {_brief(step['args'])}"]
        if step["thought"]:
            lines.append(f"   thought: {step['thought']}")
        if step["tool"] != "finish":
            lines.append(f"   {step['status']}" + (f": {_brief(step['result'])}" if step["result"] else ""))
        self.stdout.write("\n".join(map(printable, lines)))

    def show_ending(self, run: Run) -> None:
        if run.status == Run.Status.DONE:
            self.stdout.write(f"Run {run.pk} is done: {printable(run.summary)}")
        elif run.status != Run.Status.FAILED:
            self.stdout.write(f"Run {run.pk} is {run.status}. {printable(run.notice)}")
        for approval in inbox.pending().filter(step__run=run):
            how = (
                f"answer {approval.pk} TEXT"
                if approval.is_question
                else f"decide {approval.pk} approve|deny|always"
            )
            self.stdout.write(f"{printable(approval.reason)} Use `tholos {how}`.")
        if run.is_open:
            self.stdout.write(f"A running server carries on with it. Without one, use `{_resuming(run)}`.")


def _would(report: Report) -> list[str]:
    deeds = [change["text"] for change in report["changes"]]
    if more := report["change_count"] - len(deeds):
        deeds.append(f"Make {more:,} more changes")
    deeds += [f"Come back later: {note}" for note in report["follow_ups"]]
    for one in report["held"]:
        lead = "Without asking you," if one.get("allowed") else "Wait for you to let it"
        deeds.append(f"{lead} {call_words(one['tool'], one['args'])}")
    said = [f"It says: {report['summary']}"] if report["summary"] else []
    listed = ["It would:", *(f"- {deed}" for deed in deeds)] if deeds else ["It would change nothing."]
    return [*said, *listed, "This was a dry run. Nothing was changed."]


def _own(agent: Agent, pk: int) -> Run:
    run = lifecycle.find_run(pk)
    if run.agent != agent:
        raise Refused(f"Run {pk} is {run.agent}'s, not {agent}'s.")
    return lifecycle.continuation_of(run)


def _resuming(run: Run) -> str:
    return f"tholos run_agent {shlex.quote(run.agent.name)} --resume {run.pk}"


def _brief(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 400)
