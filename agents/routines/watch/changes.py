"""Watching pages for any change."""

from dataclasses import asdict, replace

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.state import digest_of
from agents.routines.turn import Calls, Telling, settled
from agents.routines.watch.checking import Checking, Watch
from agents.runs.options import Record, Validators
from agents.tools.results import PageRead, Result
from agents.tools.routine_fetch import compared_text
from workspace.diffs import differences
from workspace.models import Row
from workspace.text import shorten

MAX_DIFFERENCE = 4_000
MAX_LINE = 1_500
_SIGNS = {"added": "+", "removed": "-"}


def difference(old: str, new: str) -> str:
    lines = (
        f"{_SIGNS[kind]} {shorten(line, MAX_LINE)}" for kind, line in differences(old, new) if kind in _SIGNS
    )
    return shorten("\n".join(lines), MAX_DIFFERENCE)


class Copy(Record):
    url: str
    text: str


class CopyValidators(Validators):
    of: str  # They count only for the copy with this digest, which undo may have replaced.


class Reporting(Telling):
    row: int
    copy: Copy


class ChangeWatch(Watch):
    FACTS = (*Watch.FACTS, "page", "validators")

    def outcome(self) -> str:
        changed = self.steps("reported").count()
        return f"{self.checked()}: {changed or 'none'} changed."

    def _known(self, row: Row, url: str) -> Copy | None:
        known = self.state.get(f"page:{row.pk}", Copy)
        return known if known and known.url == url else None

    def check(self, row: Row, url: str) -> Call:
        known, stored = self._known(row, url), self.state.get(f"validators:{row.pk}", CopyValidators)
        validators = stored if known and stored and stored.of == digest_of(asdict(known)) else Validators()
        options = Checking(then="fetched", skim="changes", validators=validators, row=row.pk, url=url)
        return self.fetch(url, f"row:{row.pk}", options)

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        url, key = Checking.of(step).url, f"changed:{row.pk}"
        copy = known = self._known(row, url)
        if read.page:
            copy = Copy(url=url, text=compared_text(read.page))
            validators = CopyValidators(of=digest_of(asdict(copy)), **asdict(read.validators))
            self.state.put(f"validators:{row.pk}", validators)
            if not known:
                self.state.put(f"page:{row.pk}", copy)
        change = difference(known.text, copy.text) if known and copy and copy != known else ""
        update = self.write(row, read.title, {self.settings.change_column: change} if change else {})
        if update.args["values"]:
            yield update
        if copy and change and not self.is_busy(key):
            earlier = self.open_task(key)
            before = earlier.details.removeprefix(f"{url}\n") if earlier else ""
            details = f"{url}\n\n{self.local_time}\n{change}\n{before}".strip()
            told = self.tell(key, f"{self.name_of(row, read.title)} changed", details)
            yield replace(told, options=Reporting(then="reported", row=row.pk, copy=copy))

    def after_reported(self, step: Step, result: Result | None) -> Calls:
        """Counts the page's new text as known, now that the owner has been told of it."""
        if settled(step):
            options = Reporting.of(step)
            self.state.put(f"page:{options.row}", options.copy, undoable=True)
        return self.after_told(step, result)
