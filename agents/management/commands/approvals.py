import json
from typing import Any

from django.core.management.base import CommandParser

from agents.queries import inbox
from agents.queries.reports import approval_report
from workspace.command import TholosCommand
from workspace.text import printable


class Command(TholosCommand):
    help = "List the approvals and questions that wait for you."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, **options: Any) -> None:
        reports = [approval_report(approval) for approval in inbox.pending()]
        if options["json"]:
            self.write_json(reports)
            return
        for report in reports:
            call = f"{report['tool']} {json.dumps(report['args'], ensure_ascii=False)}"
            self.stdout.write(printable(f"{report['id']}. {report['agent']}, run {report['run']}: {call}"))
            self.stdout.write(f"   {printable(report['reason'])}")
        if not reports:
            self.stdout.write("Nothing waits for you.")
