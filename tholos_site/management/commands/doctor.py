from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError

from tholos_site.data import doctor
from workspace.command import TholosCommand
from workspace.text import printable


class Command(TholosCommand):
    help = "Check the permissions, disk, database, backups, workers and models. Exits with 1 on a problem."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        findings = []
        for finding in doctor.examine():
            findings.append(finding)
            if not options["json"]:
                self.stdout.write(printable(f"{finding.level:8} {finding.subject:12} {finding.text}"))
                if finding.advice:
                    self.stdout.write(printable(f"{'':21} {finding.advice}"))
        if options["json"]:
            self.write_json([asdict(finding) for finding in findings])
        if problems := [f.subject for f in findings if f.level == doctor.Level.PROBLEM]:
            raise CommandError(f"These need your attention: {', '.join(dict.fromkeys(problems))}.")
