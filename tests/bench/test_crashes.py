"""The fault harness, on the product and on products with a fault put in."""

import json
import sys
from io import StringIO

import pytest
from django.core.management import call_command

from bench.crashes import harness
from bench.measures import disk

pytestmark = pytest.mark.long

FAULTY = """
import os, django
from pathlib import Path
os.environ["DJANGO_SETTINGS_MODULE"] = "tholos_site.settings"
django.setup()
from agents.gate import execution
from agents.runs import leases, lifecycle
from agents.models import Run
{fault}
from tholos_site.cli import main
main()
"""
# Once, a write commits without its step, as it would if a kill came between two transactions.
DOUBLES = """
record, once = execution._record, Path(os.environ["THOLOS_HOME"], "once")
def forgetful(context, step, *rest):
    if step.tool == "table_add" and step.args["table"] == "ledger" and not once.exists():
        once.touch()
        return
    record(context, step, *rest)
execution._record = forgetful
"""
# A restart gives up on the runs that were cut off.
LOSES = """
leases.requeue = lambda among: sum(lifecycle.end_run(run=run, status=Run.Status.STOPPED) for run in among)
"""


def with_fault(fault, kills):
    command = [sys.executable, "-c", FAULTY.format(fault=fault)]
    return harness.run(kills=kills, seed=2, tholos=command, progress=lambda report: None)


def test_kills_lose_nothing_and_double_nothing():
    call_command("measure", "crashes", "--kills", "8", "--seed", "1", "--json", stdout=(out := StringIO()))
    report = json.loads(out.getvalue())
    assert (report["kills"], report["lost"], report["doubled"], report["faults"]) == (8, [], [], [])
    assert report["facts"] > 50


def test_it_notices_a_write_made_twice():
    report = with_fault(DOUBLES, kills=1)
    assert report.doubled and all(fact.startswith("row job-") for fact in report.doubled)


def test_it_notices_work_that_is_dropped():
    report = with_fault(LOSES, kills=2)
    assert report.lost and any("is stopped" in fault for fault in report.faults)


def test_pruning_slows_the_databases_growth():
    sizes = [used.bytes for used in disk.measure(days=10, keep_days=5)]
    assert sizes[9] - sizes[6] < (sizes[4] - sizes[1]) / 2
