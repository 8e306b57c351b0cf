"""Playing one scenario for training, through the production loop. Call `roll_out` through a sandbox."""

from dataclasses import dataclass, field
from itertools import pairwise

from agents.drivers import model_request
from agents.drivers.advice import without_advice
from agents.gate.corrections import NO_SOURCE
from agents.llm.errors import ModelError
from agents.llm.replies import Reply
from agents.loop import runner
from agents.models import ModelServer, Run
from agents.runs import lifecycle
from agents.step_format import wire
from agents.step_format.parsing import parse
from agents.step_format.schema import Schema
from agents.step_format.wire import Message, message
from agents.tools.claims import NOT_YET
from agents.web.fetch import FixtureFetcher
from bench import player, scenario_setup
from bench.assertions import failures
from bench.outcome import outcome_of
from bench.results import REFERENCE
from bench.scenarios import Scenario
from training import teacher
from training.examples import Example, replies_in
from training.scenarios.generator import ROUTINE

FAILED = "failed its assertions"
INVALID = "had an invalid step"
CORRECTED = "had to be corrected"
REPEATED = "repeated a step"


@dataclass(frozen=True)
class Rollout:
    example: Example | None = None
    flaw: str = ""
    outage: str = ""


def roll_out(scenario: Scenario, server: ModelServer | None) -> Rollout:
    """Plays the scenario with the teacher or, with no server, by its reference, and judges the run."""
    if scenario.category == ROUTINE:
        return _narrowed(scenario, server)
    if server:
        result = player.play_model(scenario, server, server.temperature)
    else:
        result = player.play_reference(scenario)
    if result.passed is None:
        return Rollout(outage=result.error or "")
    if not result.passed:
        return Rollout(flaw=FAILED)
    if result.invalid_json_count:
        return Rollout(flaw=INVALID)
    if any(NOT_YET in one["content"] or NO_SOURCE in one["content"] for one in result.messages[2:]):
        return Rollout(flaw=CORRECTED)
    steps = [parse(result.messages[index]["content"]) for index in replies_in(result.messages)]
    if any((one.tool, one.args) == (other.tool, other.args) for one, other in pairwise(steps)):
        return Rollout(flaw=REPEATED)
    return _kept(scenario, server, without_advice(result.messages), len(steps))


def _kept(scenario: Scenario, server: ModelServer | None, messages: list[Message], steps: int) -> Rollout:
    name = server.name if server else REFERENCE
    return Rollout(Example(messages, scenario.id, scenario.category, scenario.template, name, steps))


@dataclass
class _Recorder:
    """A stand-in for a routine's model, which keeps the last exchange."""

    scenario: Scenario
    server: ModelServer | None
    messages: list[Message] = field(default_factory=list)
    text: str = ""
    outage: str = ""

    def __call__(self, messages: list[Message], schema: Schema) -> Reply:
        try:
            reply = self._reply(messages, schema)
        except ModelError as error:
            self.outage = str(error)
            raise
        self.messages, self.text = messages, reply.text
        return reply

    def _reply(self, messages: list[Message], schema: Schema) -> Reply:
        if self.server:
            return teacher.reply_of(self.server, messages, schema, self.server.temperature)
        return Reply(wire.dumps(self.scenario.reference[0]), 0, 0, 0, 0, cut_off=False)


def _narrowed(scenario: Scenario, server: ModelServer | None) -> Rollout:
    run_id, recorder = scenario_setup.stage(scenario, routine=True), _Recorder(scenario, server)
    # A routine asks only if there is a model. The teacher itself isn't saved, since it may have a key.
    ModelServer.objects.create(name="Teacher", base_url="http://teacher.invalid/v1", model="teacher")
    with model_request.answered_by(recorder):
        runner.advance(run_id, runner.Runtime(fetcher=FixtureFetcher(scenario.fixtures)))
    run: Run = lifecycle.find_run(run_id)
    if recorder.outage:
        return Rollout(outage=recorder.outage)
    if run.invalid_replies:
        return Rollout(flaw=INVALID)
    if run.model_calls != 1 or failures(scenario.expect, outcome_of(run)):
        return Rollout(flaw=FAILED)
    step = parse(recorder.text)
    reply = wire.dumps({"thought": step.thought, "tool": step.tool, "args": step.args})
    return _kept(scenario, server, [*recorder.messages, message("assistant", reply)], 1)
