"""Pages and locks while eight agents write and an import runs."""

import statistics
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from agents.models import Step
from bench import table_costs
from bench.crashes import server
from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Options, expect, timed, wait_until
from workspace.models import Table

AGENTS = 8
PAGES = ("/", "/timeline/", "/board/", "/tables/", "/agents/", "/search/?q=kettle")


def measure(options: Options) -> Iterator[Figure]:
    rows = 200 if options.quick else 100_000
    with live_server.scene(clerks=AGENTS) as scene, scene.serving() as (_, owner):
        box, pages = scene.box, cycle(PAGES)

        def visit(path: str) -> None:
            expect(f"the opening of {path}", owner.opens(path), True)

        quiet = [timed(partial(visit, path)) for path in PAGES * 4][len(PAGES) :]
        table_costs.write_sample(box.folder / "in.csv", rows)
        command = (*server.THOLOS, "import_table", "goods", str(box.folder / "in.csv"))
        busy: list[float] = []
        started = 0
        with server.start(command, home=box.folder, site="") as importing:
            while importing.poll() is None:
                if box.call(live_server.open_runs) <= AGENTS:
                    box.call(live_server.start_runs, clerk.names(AGENTS))
                    started += AGENTS
                busy += [timed(partial(visit, next(pages))) for _ in PAGES]
        wait_until(lambda: not box.call(live_server.open_runs), "the runs to end")
        counts, unfinished = box.call(_outcome)
        failed = started - box.call(live_server.finished_runs) + unfinished + bool(importing.returncode)
        if not failed:
            expect("the number of rows", counts, {"goods": rows, clerk.TABLE: started * clerk.ROWS})
    yield Figure("Writes that failed in a crowd", "", failed, at_most=0, remark=f"{started} runs")
    remark = f"the slowest of {len(busy)} took {max(busy):.0f} ms"
    yield Figure("A page in a crowd", "ms", statistics.median(busy), statistics.median(quiet), remark=remark)


def _outcome() -> tuple[dict[str, int], int]:
    counts = {table.name: table.rows.count() for table in Table.live.all()}
    return counts, Step.objects.exclude(status=Step.Status.DONE).count()
