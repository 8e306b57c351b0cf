"""From a merged model to a quantised GGUF, by llama.cpp's or Ollama's own converter."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench import ollama
from workspace.errors import Refused

UNQUANTISED = "F16"
OLLAMA_TYPES = ("Q4_K_M", "Q4_K_S", "Q8_0", UNQUANTISED)


@dataclass(frozen=True)
class LlamaCpp:
    script: Path
    quantise: str | None

    def convert(self, model: Path, quantisation: str) -> Path:
        whole, small = model.with_name("whole.gguf"), model.with_name("small.gguf")
        _run(sys.executable, self.script, model, "--outtype", "f16", "--outfile", whole)
        if quantisation == UNQUANTISED:
            return whole
        assert self.quantise
        _run(self.quantise, whole, small, quantisation)
        return small


@dataclass(frozen=True)
class Ollama:
    program: str

    def convert(self, model: Path, quantisation: str) -> Path:
        store, modelfile = model.with_name("ollama"), model / "Modelfile"
        modelfile.write_text("FROM .\n", encoding="utf-8")
        quantise = [] if quantisation == UNQUANTISED else ["--quantize", quantisation]
        with ollama.serving(self.program, store) as environment:
            _run(self.program, "create", "tuned", "--file", modelfile, *quantise, environment=environment)
        layers = json.loads(next(store.glob("manifests/**/tuned/latest")).read_bytes())["layers"]
        digest = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
        return store / "blobs" / str(digest).replace(":", "-")


def find(llama_cpp: Path | None, quantisation: str) -> LlamaCpp | Ollama:
    """Returns the converter to use. Call it before the slow part, so a missing program shows at once."""
    if llama_cpp:
        script = llama_cpp / "convert_hf_to_gguf.py"
        places = os.pathsep.join([str(llama_cpp / "build" / "bin"), str(llama_cpp), *os.get_exec_path()])
        quantise = shutil.which("llama-quantize", path=places)
        if not script.is_file():
            raise Refused(f"{llama_cpp} is not a checkout of llama.cpp: it has no {script.name}.")
        if not quantise and quantisation != UNQUANTISED:
            raise Refused(
                f"There is no llama-quantize in {llama_cpp} or on PATH. Build or install llama.cpp."
            )
        return LlamaCpp(script, quantise)
    if not (program := shutil.which("ollama")):
        raise Refused(
            "This needs a converter. Install Ollama, or name a checkout of llama.cpp with --llama-cpp."
        )
    if quantisation not in OLLAMA_TYPES:
        raise Refused(f"Ollama makes only {', '.join(OLLAMA_TYPES)}. For {quantisation}, use --llama-cpp.")
    return Ollama(program)


def _run(*command: str | Path, environment: Mapping[str, str] | None = None) -> None:
    done = subprocess.run(command, env=environment, capture_output=True, errors="replace", encoding="utf-8")
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip()).splitlines()
        raise Refused(f"The converter failed: {said[-1][-300:] if said else done.returncode}")
