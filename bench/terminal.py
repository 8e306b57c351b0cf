"""The bench's progress and its table."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from bench import scores
from bench.results import Result
from bench.scores import Score
from workspace.text import printable, shorten

_VERDICTS = {True: ("pass", "green"), False: ("FAIL", "red"), None: ("outage", "yellow")}
_ESTIMATE_SECONDS = 3600


def follow(console: Console, coming: Iterable[Result], *, done: int, total: int) -> list[Result]:
    """Prints a line for each result as it comes, above a bar if this is a terminal, and returns them all."""
    results = []
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=_ESTIMATE_SECONDS,
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        for number, result in enumerate(coming, done + 1):
            results.append(result)
            console.print(_line(result, f"{number:>{len(str(total))}}/{total}"), soft_wrap=True)
            bar.advance(task)
    return results


def _line(result: Result, place: str) -> Text:
    why = result.error or next((f"{f['type']}: {f['found']}" for f in result.failed_assertions), "")
    remark = "" if result.passed else f"  {shorten(printable(why), 120)}"
    name = f" {printable(result.id)} ({result.seconds:.1f} s)"
    return Text.assemble(f"{place} ", _VERDICTS[result.passed], name, (remark, "dim"))


def show_scores(console: Console, results: Sequence[Result], repeat: int) -> None:
    scenarios = list(scores.by_scenario(results, repeat).values())
    if not scenarios:
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Category", overflow="fold")
    for heading in ("Passed", "95% CI", "Steps", "Tokens in", "Tokens out", "Seconds"):
        table.add_column(heading, justify="right")
    for category, score in scores.by_category(scenarios).items():
        table.add_row(Text(printable(category)), *_cells(score))
    total = scores.score(scenarios)
    table.add_section()
    table.add_row("all", *_cells(total), style="bold")
    console.print(table)
    verdict = f"Passed {total.passed} of {total.scenarios} ({total.percent:.0f}%)"
    if repeat > 1:
        verdict += f" all {repeat} times, and {total.attempts_passed} of {total.attempts} attempts"
    console.print(f"{verdict}. Steps, tokens and seconds are means for one attempt.", soft_wrap=True)


def _cells(score: Score) -> list[str]:
    return [
        f"{score.passed}/{score.scenarios}",
        score.interval_text,
        f"{score.steps:.1f}",
        f"{score.tokens_in:,.0f}",
        f"{score.tokens_out:,.0f}",
        f"{score.seconds:.1f}",
    ]
