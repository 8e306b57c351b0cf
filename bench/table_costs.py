"""A sample table, and what a whole command costs on it."""

import csv
import os
import random
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workspace.errors import Refused

THOLOS = [sys.executable, "-c", "from tholos_site.cli import main; main()"]
_WORDS = "kettle lamp chair desk cable mug shelf rug fan clock red blue steel oak small large".split()  # noqa: SIM905


@dataclass(frozen=True)
class Figure:
    name: str
    cpu_seconds: float
    remark: str
    megabytes: float = 0


def write_sample(path: Path, rows: int) -> None:
    chance = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "url", "price", "status", "added"])
        for number in range(rows):
            name, price = " ".join(chance.sample(_WORDS, 3)), f"{chance.uniform(1, 999):.2f}"
            day = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            writer.writerow(
                [name, f"https://shop.example/{number}", price, chance.choice(["new", "seen"]), day]
            )


def command(name: str, home: Path, *arguments: str | Path, program: Sequence[str] = THOLOS) -> Figure:
    if sys.platform == "win32":
        raise Refused("It measures memory in a way that needs Linux or macOS.")
    env = os.environ | {"THOLOS_HOME": str(home), "DATABASE_URL": ""}
    child = subprocess.Popen([*program, *arguments], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise Refused(f"{name} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Figure(name, usage.ru_utime + usage.ru_stime, f"{megabytes:.0f} MB", megabytes)
