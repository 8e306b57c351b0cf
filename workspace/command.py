"""What every management command shares."""

import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from workspace.errors import Refused


class TholosCommand(BaseCommand):
    """A management command that prints a refusal as one line and exits with 1."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refused as error:
            raise CommandError(" ".join(str(error).split())) from error

    def write_json(self, value: object, *, indent: int | None = None) -> None:
        self.stdout.write(json.dumps(value, ensure_ascii=False, indent=indent))
