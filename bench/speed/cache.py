"""How much of a run's last prompt the built-in engine still holds at its next step."""

from collections.abc import Iterator
from itertools import pairwise

from agents import sandbox
from agents.actions import decisions
from agents.actions.members import find_agent
from agents.llm.servers import describe_server
from agents.loop import runner
from agents.models import ModelServer
from agents.queries import inbox
from agents.runs import lifecycle
from bench.routines import research, scene
from bench.routines.guided import Guided, fixed
from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Options, expect


def measure(options: Options) -> Iterator[Figure]:
    server, steps = describe_server(gguf=str(options.model())), 1 if options.quick else 5
    with sandbox.start() as box:
        for agents, name in ((1, "one agent"), (2, "two agents taking turns")):
            share = box.call(_share_cached, server, agents, steps)
            yield Figure(f"The last prompt found in the cache, {name}", "%", 100 * share, at_least=95)


def _share_cached(server: ModelServer, agents: int, steps: int) -> float:
    """Returns the share of each step's prompt that the engine still held at the next step.

    Each step waits for approval, which lets the other agent at the engine.
    """
    research.begin(server)
    names = clerk.names(agents)
    scene.load(clerk.team(agents) | clerk.ASK_TO_ADD)
    moves = [("table_add", fixed(**clerk.step(number + 1)["args"])) for number in range(steps)]
    started = [
        lifecycle.run_now(agent=find_agent(name), message=clerk.MESSAGE, workers=False) for name in names
    ]
    for _ in range(steps + 1):
        for run in started:
            runner.advance(run.pk, runner.Runtime(Guided(moves)))
        for approval in inbox.pending():
            decisions.approve(approval=approval)
    expect("the number of finished runs", live_server.finished_runs(), agents)
    pairs = [pair for run in started for pair in pairwise(run.steps.all())]
    held = sum(min(step.tokens_cached, last.prompt_tokens) for last, step in pairs)
    return held / sum(last.prompt_tokens for last, _ in pairs)
