"""The built-in engine beside Ollama: the same GGUF, the same steps, and each with its own defaults."""

import shutil
import statistics
import subprocess
from collections.abc import Iterator
from itertools import count

from agents import sandbox
from agents.llm.client import complete
from agents.llm.replies import Reply
from agents.llm.servers import describe_server
from agents.models import ModelServer
from agents.step_format.schema import STRING, closed, step_of
from agents.step_format.wire import message
from bench import ollama
from bench.speed import clerk
from bench.speed.figures import Figure, Missing, Options, expect

_SCHEMA = {"anyOf": [step_of("note_write", closed({"text": STRING}))]}
_NUMBERS = count()


def measure(options: Options) -> Iterator[Figure]:
    gguf = options.model()
    if not (program := shutil.which("ollama")):
        raise Missing("It needs `ollama` on PATH.")
    with sandbox.start() as box, ollama.serving(program, box.folder / "ollama") as environment:
        modelfile = box.folder / "Modelfile"
        modelfile.write_text(f'FROM "{gguf}"\n', encoding="utf-8")
        made = subprocess.run(
            [program, "create", "peer", "-f", modelfile], env=environment, capture_output=True
        )
        expect("the exit status of `ollama create`", made.returncode, 0)
        peer = describe_server(
            base_url=f"http://{environment['OLLAMA_HOST']}", model="peer", json_mode="schema"
        )
        sides = (describe_server(gguf=str(gguf)), peer)
        rounds = [[box.call(_ask, side) for side in sides] for _ in range(2 if options.quick else 6)]
    ours, theirs = zip(*rounds[1:], strict=True)  # The first round loads the model.
    for name, speed in (("Reading a prompt", _reading), ("Writing a step", _writing)):
        medians = [statistics.median(map(speed, replies)) for replies in (ours, theirs)]
        yield Figure(name, "tokens/s", medians[0], medians[1], at_least=1)


def _ask(server: ModelServer) -> Reply:
    """Asks the server for one step. Each prompt opens differently, so that no cache helps."""
    server.max_tokens = 96
    rows = "\n".join(str(clerk.step(number)["args"]["rows"][0]) for number in range(1, clerk.STEPS))
    messages = [
        message("system", f"Job {next(_NUMBERS)}. {clerk.ROLE}"),
        message("user", f"Write a note that lists every offer with its address and price.\n{rows}"),
    ]
    reply = complete(server, messages, _SCHEMA, temperature=0)
    expect("whether the server timed its writing", bool(reply.writing_seconds), True)
    return reply


def _reading(reply: Reply) -> float:
    return (reply.tokens_in - reply.tokens_cached) / (reply.seconds - (reply.writing_seconds or 0))


def _writing(reply: Reply) -> float:
    return reply.tokens_out / (reply.writing_seconds or reply.seconds)
