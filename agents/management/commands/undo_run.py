import json
from typing import Any

from django.core.management.base import CommandParser

from agents.actions import run_undo
from agents.models import Step
from agents.runs import lifecycle
from workspace.command import TholosCommand
from workspace.text import counted, printable, shorten


class Command(TholosCommand):
    help = "Revert what a run changed, except what someone has changed since."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN")
        parser.add_argument("--preview", action="store_true", help="Only show what it would do.")
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, *, run: int, preview: bool, **options: Any) -> None:
        found = lifecycle.find_run(run)
        done = run_undo.preview(found) if preview else run_undo.undo_run(run=found)
        if options["json"]:
            self.write_json({"run": run, "preview": preview} | _report(done))
            return
        outcome = done.outcome
        lines = [str(item) for item in outcome.reverted]
        if more := outcome.reverted_count - len(outcome.reverted):
            lines.append(f"…and {more:,} more")
        lines += [f"Stop run {other.pk} of {other.agent}" for other in done.stopped]
        if done.withdrawn:
            lines.append(f"Withdraw {counted(done.withdrawn, 'held call')}")
        lines += [f"Left alone: {line}" for line in outcome.kept]
        lines += [
            f"Left alone: run {other.pk} of {other.agent}, which it led to ({other.changed})"
            for other in done.standing
        ]
        lines += [f"Can't be undone: {_call(step)}" for step in done.sent]
        lines.append("This was a preview. Nothing was changed." if preview else done.summary)
        self.stdout.write("\n".join(map(printable, lines)))


def _report(done: run_undo.RunUndo) -> dict[str, object]:
    return {
        "reverted": [str(item) for item in done.outcome.reverted],
        "reverted_count": done.outcome.reverted_count,
        "kept": done.outcome.kept,
        "kept_count": done.outcome.kept_count,
        "stopped_runs": [other.pk for other in done.stopped],
        "withdrawn": done.withdrawn,
        "cannot_be_undone": [{"tool": step.tool, "args": step.args} for step in done.sent],
    }


def _call(step: Step) -> str:
    doubt = " (no answer came)" if step.sent == Step.Sent.UNANSWERED else ""
    return f"{step.tool} {shorten(json.dumps(step.args, ensure_ascii=False), 200)}{doubt}"
