"""From the owner's click until the approved step is saved and the model is asked for the next."""

import random
import statistics
import time
from collections.abc import Iterator

from agents.queries import inbox
from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Options, expect, wait_until


def measure(options: Options) -> Iterator[Figure]:
    with live_server.scene(clerks=1, more=clerk.ASK_TO_ADD) as scene, scene.serving() as (_, owner):
        scene.box.call(live_server.start_runs, clerk.names(1))
        waits = []
        for number in range(1, 1 + (2 if options.quick else clerk.ROWS)):
            wait_until(lambda: scene.box.call(_pending), "an approval")
            [approval] = scene.box.call(_pending)
            if not options.quick:
                time.sleep(random.uniform(2, 3))  # Idle workers look for work less often.
            clicked = time.perf_counter()
            expect("the decision's success", owner.decide(approval, {"decision": "approve"}), True)
            wait_until(lambda: len(scene.model.asked) > number, "the next step")  # noqa: B023
            waits.append(scene.model.asked[number] - clicked)
    remark = f"the median is {statistics.median(waits):.2f} s"
    yield Figure("From an approval to the next step, at worst", "s", max(waits), at_most=0.5, remark=remark)


def _pending() -> list[int]:
    return list(inbox.pending().values_list("pk", flat=True))
