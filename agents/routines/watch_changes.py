"""Watching pages for any change."""

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.base import Calls, settled, with_options
from agents.routines.state import digest_of
from agents.routines.watch import Watch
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


class ChangeWatch(Watch):
    FACTS = (*Watch.FACTS, "page", "validators")

    def outcome(self) -> str:
        changed = self.steps("reported").count()
        return f"{self.checked()}: {changed or 'none'} changed."

    def _known(self, row: Row, url: str) -> dict[str, str]:
        known = self.state.get(f"page:{row.pk}")
        return known if known.get("url") == url else {}

    def check(self, row: Row, url: str) -> Call:
        # Validators count only for the copy that they came with, which undo may have put back.
        validators = self.state.get(f"validators:{row.pk}")
        same = validators.get("of") == digest_of(self._known(row, url))
        known = validators if same else None
        return self.fetch(
            url, key=f"row:{row.pk}", then="fetched", skim="changes", known=known, row=row.pk, url=url
        )

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        url, name = step.options["url"], self.name_of(row, read.title)
        values = self.missing_name(row, read.title) | self.by_column(checked=self.local_time)
        known, change = self._known(row, url), ""
        if read.page:
            copy = {"url": url, "text": compared_text(read.page)}
            self.state.put(f"validators:{row.pk}", read.validators | {"of": digest_of(copy)})
            change = difference(known["text"], copy["text"]) if known else ""
            if not known:
                self.state.put(f"page:{row.pk}", copy)
        if change:
            values |= self.by_column(change=change)
        if values:
            yield self.update(row, values)
        key = f"changed:{row.pk}"
        if change and not self.is_busy(key):
            earlier = self.open_task(key)
            before = earlier.details.removeprefix(f"{url}\n") if earlier else ""
            told = self.tell(
                key, f"{name} changed", f"{url}\n\n{self.local_time}\n{change}\n{before}".strip()
            )
            yield with_options(told, then="reported", row=row.pk, copy=copy)

    def after_reported(self, step: Step, result: Result | None) -> Calls:
        """The page's new text counts as known only once the owner has been told of it."""
        if settled(step):
            self.state.put(f"page:{step.options['row']}", step.options["copy"], undoable=True)
        return self.after_told(step, result)
