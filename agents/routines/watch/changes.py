"""Watching pages for any change."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.state import digest_of
from agents.routines.turn import Calls, Telling, settled
from agents.routines.watch import doubts
from agents.routines.watch.checking import Checking, Watch
from agents.routines.watch.doubts import Doubt
from agents.routines.watch.line_patterns import pattern_for, without_ignored
from agents.routines.watch.memory import Difference, ignored_of
from agents.runs.options import Record, Validators
from agents.tools.results import PageRead, Result
from agents.web.guises import Guise
from agents.web.page_content import LEFT_OUT
from agents.web.sighting import Sighting
from workspace import clock
from workspace.diffs import differences
from workspace.models import Row
from workspace.text import counted

MAX_DIFFERENCE = 12_000
MAX_KEPT_LINES = 1_000
RESTLESS = 3
"""A kind of line that has changed in this many checks in a row is offered for ignoring."""
HOLLOW = "Most of the page is missing. That counts as a change once the next check agrees."
_SIGNS = {"added": "+", "removed": "-"}

Lines = Sequence[tuple[str, str]]


def changed_lines(old: str, new: str, patterns: Sequence[str]) -> list[tuple[str, str]]:
    if old == new:
        return []
    sides = ("\n".join(without_ignored(text.splitlines(), patterns)) for text in (old, new))
    return [(kind, line) for kind, line in differences(*sides) if kind in _SIGNS]


def difference(lines: Lines) -> str:
    """Returns the lines as text. If they are too many, added and removed ones share the room."""
    wanted = {kind: sum(len(line) + 3 for its, line in lines if its == kind) for kind in _SIGNS}
    room = {
        kind: max(MAX_DIFFERENCE // 2, MAX_DIFFERENCE - sum(wanted.values()) + wanted[kind])
        for kind in _SIGNS
    }
    shown = []
    for kind, line in lines:
        room[kind] -= len(line) + 3
        if room[kind] >= 0:
            shown.append(f"{_SIGNS[kind]} {line}")
    more = len(lines) - len(shown)
    return "\n".join(shown + [f"… and {counted(more, 'more line')}."] * bool(more))


class Copy(Record):
    url: str
    text: str
    select: str | None = None  # None in a copy from 0.1.0, which read less of a page.


class CopyValidators(Validators):
    of: str  # They count only for the copy with this digest, which undo may have replaced.


class Reporting(Telling):
    row: int
    copy: Copy


class ChangeWatch(Watch):
    FACTS = (*Watch.FACTS, "validators", "ignored")

    def outcome(self) -> str:
        changed = self.steps("reported").count()
        return f"{self.checked()}: {changed or 'none'} changed."

    def _known(self, row: Row, url: str) -> Copy | None:
        known = self.state.get(f"page:{row.pk}", Copy)
        return known if known and (known.url, known.select or "") == (url, self.selector(row, url)) else None

    def check(self, row: Row, url: str) -> Call:
        known, stored = self._known(row, url), self.state.get(f"validators:{row.pk}", CopyValidators)
        validators = stored if known and stored and stored.of == digest_of(asdict(known)) else Validators()
        options = replace(
            self.options_for(row, url), skim="changes" if known and known.select is None else "content"
        )
        return self.visit(row, options, validators)

    def examine(self, step: Step, row: Row, read: PageRead, seen: Sighting) -> Calls:
        url = Checking.of(step).url
        guise = doubts.new_guise(self.health(row, url).identity, seen.identity)
        # That something is no longer available is news like any other.
        if guise and guise is not Guise.GONE:
            self.note(row, url, stranger=seen.identity)
            reason = doubts.looks_like(seen.identity, guise)
            raise Doubt(reason, "The page of {} shows something else", "stranger", tell_at=2)
        if seen.problem:
            raise Doubt(seen.problem, "Can't find the selected part of {}", "select", tell_at=2)
        if not seen.text:
            raise Doubt("The page is blank, apart from any menus. To watch those, select body.")
        known, earlier = self._known(row, url), self.failures(step.key)
        if known and _is_hollow(known.text, seen.text) and not (earlier and earlier.reason == HOLLOW):
            raise Doubt(HOLLOW)
        self.note(row, url, identity=seen.identity, stranger=None)
        return self.compare(step, row, read)

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        options, key = Checking.of(step), f"changed:{row.pk}"
        url, known, lines = options.url, self._known(row, options.url), []
        copy = read.sighting and Copy(url=url, text=read.sighting.text, select=options.select)
        if copy and read.sighting:
            validators = CopyValidators(of=digest_of(asdict(copy)), **asdict(read.validators))
            self.state.put(f"validators:{row.pk}", validators)
            if known:
                text = read.sighting.former_text if known.select is None else copy.text
                lines = changed_lines(known.text, text, ignored_of(self.state, row.pk))
            elif not options.select:
                self.remark(step, f"{self.name_of(row, read.title)} is now watched, all but its {LEFT_OUT}.")
            if not lines and (not known or known.select is None):
                self.state.put(f"page:{row.pk}", copy)
        change, is_restless = difference(lines), self._keep_difference(row, url, lines)
        update = self.write(row, read.title, {self.settings.change_column: change} if change else {})
        if update.args["values"]:
            yield update
        if copy and change and not self.is_busy(key):
            earlier = self.open_task(key)
            before = earlier.details.removeprefix(f"{url}\n") if earlier else ""
            hint = (
                "\nSome of these lines change at every check. The row's page offers to ignore them."
                * is_restless
            )
            details = f"{url}\n\n{self.local_time}\n{change}{hint}\n{before}".strip()
            told = self.tell(key, f"{self.name_of(row, read.title)} changed", details)
            yield replace(told, options=Reporting(then="reported", row=row.pk, copy=copy))

    def _keep_difference(self, row: Row, url: str, lines: Lines) -> bool:
        """Keeps the lines for the row's page, and says whether some change at every check."""
        earlier = self.state.get(f"difference:{row.pk}", Difference)
        if not lines:
            self.state.put(f"difference:{row.pk}", earlier and replace(earlier, streaks={}))
            return False
        kept = list(lines[:MAX_KEPT_LINES])
        added, removed = ({pattern_for(line) for its, line in kept if its == kind} for kind in _SIGNS)
        before = earlier.streaks if earlier and earlier.url == url else {}
        streaks = {pattern: before.get(pattern, 0) + 1 for pattern in sorted(added & removed)}
        self.state.put(
            f"difference:{row.pk}", Difference(url=url, at=clock.now(), lines=kept, streaks=streaks)
        )
        return max(streaks.values(), default=0) >= RESTLESS

    def after_reported(self, step: Step, result: Result | None) -> Calls:
        """Counts the page's new text as known, now that the owner has been told of it."""
        if settled(step):
            options = Reporting.of(step)
            self.state.put(f"page:{options.row}", options.copy, undoable=True)
        return self.after_told(step, result)


def _is_hollow(old: str, new: str) -> bool:
    """Says whether most of the page is gone and nothing has come in its place, as when it half loads."""
    return 3 * len(new) < len(old) and set(new.splitlines()) <= set(old.splitlines())
