"""Playing one scenario through the production loop. Call these functions through a sandbox."""

import time
from collections.abc import Sequence
from dataclasses import replace

from jsonschema import Draft202012Validator

from agents.drivers.driver import Call, Driver, Script
from agents.drivers.model_driver import ModelDriver
from agents.drivers.prompt import history
from agents.drivers.steering import Steering
from agents.gate.corrections import NO_SOURCE
from agents.llm.errors import ModelError, Unavailable
from agents.loop import runner
from agents.models import ModelServer, Run
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.teams.team_file import Spec
from agents.tools.claims import NOT_YET
from agents.tools.context import Context
from agents.web.fetch import FixtureFetcher
from bench.assertions import failures
from bench.outcome import outcome_of
from bench.results import OUTAGE, Result
from bench.scenario_setup import Owner, stage
from bench.scenarios import Scenario
from policies.models import Approval

PAUSES = (0.5, 1, 2)
LONGEST_PAUSE = 60


class _PatientModel(ModelDriver):
    """A driver that retries by itself, as no retry falls due on a stopped clock, and notes an outage."""

    outage = ""
    lost_seconds = 0.0

    def propose(self, context: Context, lease: Lease) -> Call:
        pauses = iter(PAUSES)
        while True:
            started = time.monotonic()
            try:
                return super().propose(context, lease)
            except ModelError as error:
                if not isinstance(error, Unavailable) or (pause := next(pauses, None)) is None:
                    self.outage = str(error)
                    raise
                time.sleep(max(pause, min(error.retry_after or 0, LONGEST_PAUSE)))
                self.lost_seconds += time.monotonic() - started


def play_model(scenario: Scenario, server: ModelServer, temperature: float, steers: bool = True) -> Result:
    driver = _PatientModel(server, temperature, steers=steers)
    result = _play(scenario, driver)
    result = replace(result, seconds=round(result.seconds - driver.lost_seconds, 3))
    if driver.outage:
        return replace(result, passed=None, status=OUTAGE, error=driver.outage, failed_assertions=[])
    return result


def play_reference(scenario: Scenario) -> Result:
    return play_steps(scenario, scenario.reference)


def play_steps(scenario: Scenario, steps: Sequence[Spec]) -> Result:
    """Plays the given `{tool, args}` steps in place of a model's, and scores the run."""
    return _play(scenario, Script(_calls(steps), corrects=True))


def _calls(steps: Sequence[Spec]) -> list[Call]:
    return [Call(step["tool"], step["args"], step.get("thought", "")) for step in steps]


class _Watched(Script):
    """A script that notes each of its steps that steering would have kept a model from."""

    def __init__(self, calls: Sequence[Call]) -> None:
        super().__init__(calls, corrects=True)
        self.blocked: list[str] = []

    def propose(self, context: Context, lease: Lease) -> Call:
        call = super().propose(context, lease)
        steering = Steering(context, context.setup.tables)
        step = {"thought": "", "tool": call.tool, "args": call.args}
        if not Draft202012Validator(steering.schema()).is_valid(step) or steering.is_repeat(call):
            self.blocked.append(f"step {len(context.steps) + 1}, {call.tool}")
        return call


def obstacles(scenario: Scenario) -> list[str]:
    """Returns where steering or a correction stands in the way of the scenario's own solution."""
    driver = _Watched(_calls(scenario.reference))
    result = _play(scenario, driver)
    said = (message["content"] for message in result.messages if message["role"] == "user")
    corrected = [
        text for text in said if any(word in text for word in (NOT_YET, NO_SOURCE, wire.DONE_BEFORE))
    ]
    return driver.blocked + corrected


def _play(scenario: Scenario, driver: Driver) -> Result:
    run_id, owner = stage(scenario), Owner(scenario)
    runtime = runner.Runtime(driver, FixtureFetcher(scenario.fixtures), owner.after_step)
    started = time.monotonic()
    while runner.advance(run_id, runtime) and owner.respond(lifecycle.find_run(run_id)):
        pass
    return _scored(scenario, lifecycle.find_run(run_id), time.monotonic() - started)


def _scored(scenario: Scenario, run: Run, seconds: float) -> Result:
    outcome = outcome_of(run)
    failed = failures(scenario.expect, outcome)
    return Result(
        id=scenario.id,
        category=scenario.category,
        passed=not failed,
        status=run.status,
        error=run.error or None,
        failed_assertions=failed,
        steps=len(outcome.steps),
        seconds=round(seconds, 3),
        tokens={"in": run.tokens_in, "out": run.tokens_out},
        invalid_json_count=run.invalid_replies,
        messages=history(run, run.steps.all()),
        about=scenario.about,
        digest=scenario.digest,
        cached_tokens=run.tokens_cached,
        model_calls=run.model_calls,
        guards=list(Approval.objects.exclude(guard="").values_list("guard", flat=True)),
    )
