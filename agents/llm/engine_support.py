"""Whether the built-in engine can run on this computer. It is asked before any download or start."""

import platform
import signal
import subprocess
import sys
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from agents.llm.errors import ModelError

# What the engine's x86 wheels are compiled for, as its `get_system_info()` reports. Arm's need only ARMv8.
INSTRUCTIONS = ("AVX2", "BMI2", "F16C", "FMA")
CPU_INFO = Path("/proc/cpuinfo")
TRIAL_SECONDS = 60
SERVER_NEEDED = "A model server is needed, such as Ollama or llama.cpp, on this computer or another."
# How a process ends when it meets an instruction that the processor lacks, on POSIX and on Windows.
ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)
_WINDOWS_AVX2 = 40
_LIST_GPUS = "for one in xllamacpp.get_device_info(): 'GPU' in one['type'].name and print(one['description'])"


@cache
def obstacle() -> str:
    """Returns why the engine can't run here, and that a server is needed, or "" if it can."""
    cause = _cause()
    return cause and f"The built-in engine {cause}. {SERVER_NEEDED}"


def require() -> None:
    if reason := obstacle():
        raise ModelError(reason)


def gpus() -> list[str] | None:
    """Returns the graphics processors that this build of the engine can use, or None if it doesn't say."""
    done = _in_child(_LIST_GPUS)
    return done.stdout.splitlines() if done and not done.returncode else None


def _cause() -> str:
    if not find_spec("xllamacpp"):
        return "isn't available for this system"
    if missing := _missing_instructions():
        return f"needs instructions that this processor lacks ({', '.join(missing)})"
    # A trial that is slow or is killed says nothing about the next start.
    if not (done := _in_child()):
        return ""
    if done.returncode in ILLEGAL_INSTRUCTION:
        return "needs instructions that this processor lacks"
    kind, _, error = done.stderr.strip().rpartition("\n")[2].partition(": ")
    if kind != "ImportError":
        return ""
    if "libgomp" in error:
        return "can't start until you install libgomp (libgomp1 on Debian and Ubuntu) and restart Tholos"
    if "DLL load failed" in error:
        return "can't start: Microsoft's Visual C++ Redistributable, or a GPU build's driver, is missing"
    return f"can't start on this system ({error[:200]})"


def _missing_instructions() -> list[str]:
    if platform.machine().lower() not in ("x86_64", "amd64") or _was_compiled_here():
        return []
    present = _instructions().upper().split()
    return [name for name in INSTRUCTIONS if present and name not in present]


def _was_compiled_here() -> bool:
    """Says whether the owner built the engine for their own processor. No index takes that wheel's tag."""
    return any("-linux_" in (found.read_text("WHEEL") or "") for found in distributions(name="xllamacpp"))


def _instructions() -> str:
    """Returns text that names the processor's instructions, or "" if the system doesn't tell."""
    if sys.platform == "win32":
        from ctypes import windll

        # Windows reports only this one, and processors that have it have the others.
        has_avx2 = windll.kernel32.IsProcessorFeaturePresent(_WINDOWS_AVX2)
        return " ".join(INSTRUCTIONS if has_avx2 else INSTRUCTIONS[1:])
    if sys.platform == "darwin":
        asked = ["/usr/sbin/sysctl", "-in", "machdep.cpu.features", "machdep.cpu.leaf7_features"]
        return subprocess.run(asked, capture_output=True, encoding="utf-8").stdout
    return CPU_INFO.read_text("utf-8") if CPU_INFO.exists() else ""


def _in_child(then: str = "") -> subprocess.CompletedProcess[str] | None:
    """Loads the engine's library in a process that may crash. Returns None if that takes too long."""
    command = [sys.executable, "-P", "-X", "utf8", "-c", f"import xllamacpp\n{then}"]
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
