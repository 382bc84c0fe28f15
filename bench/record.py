#!/usr/bin/python3
"""Measures what recording costs a PyTorch loop beside 150 sleeping threads, and how right the shares are.

The tools take turns on one process, and each turn lies between two without any tool.
"""

from __future__ import annotations

import argparse
import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness.matrix import DEBIAN, torch_interpreters
from harness.program import Program
from harness.recordings import python_calls, recording, shares, with_habit
from harness.settings import MATRIX, UNKNOT, environment

START_SECONDS = 1.5  # Of training that is not timed, while a tool loads symbols.

# Gives the share of the samples that were taken, from the tool's output and the time for which it ran.
Taken = Callable[[str, float], float]


def taken_by_unknot(output: str, _seconds: float) -> float:
    profile = json.loads(output)["processes"][0]["profile"]
    return float(
        (profile["rounds"] - profile.get("missed", 0) - profile["torn"])
        / (profile["rate"] * profile["seconds"])
    )


def taken_by_py_spy(output: str, seconds: float) -> float:
    found = re.search(r"Samples: (\d+)", output)
    return int(found[1]) / (100 * seconds) if found else 0


def tools(scratch: str) -> dict[str, tuple[list[str], Taken]]:
    py_spy = [str(MATRIX / "tools/bin/py-spy"), "record", "--format=raw", "--output", scratch]
    return {
        "unknot, 100 Hz": ([str(UNKNOT), "record", "--json"], taken_by_unknot),
        "unknot, 1,000 Hz": ([str(UNKNOT), "record", "--json", "--rate=1000"], taken_by_unknot),
        "py-spy": ([*py_spy, "--pid"], taken_by_py_spy),
        "py-spy --native": ([*py_spy, "--native", "--pid"], taken_by_py_spy),
        "py-spy --nonblocking": ([*py_spy, "--nonblocking", "--pid"], taken_by_py_spy),
    }


def train(job: Program, seconds: float) -> float:
    job.process.stdin.write(b"%f\n" % seconds)
    return float(job.next_account()["steps_per_second"])


def take_turn(job: Program, command: list[str], taken: Taken, seconds: float) -> tuple[float, float]:
    """The slowdown, and the share of the samples that were taken."""
    before = train(job, seconds / 2)
    start = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen([*command, str(job.pid)], stdout=output, env=environment()) as tool:
            train(job, START_SECONDS)
            during = train(job, seconds)
            tool.send_signal(signal.SIGINT)
            ran = time.monotonic() - start
        output.seek(0)
        share = taken(output.read(), ran)
    return 1 - during / statistics.mean([before, train(job, seconds / 2)]), share


def measure_cost(rounds: int, seconds: float, only: str) -> None:
    with Program.python(
        torch_interpreters()[-1], "record/steps.py"
    ) as job, tempfile.NamedTemporaryFile() as scratch:
        chosen = {name: tool for name, tool in tools(scratch.name).items() if only in name}
        turns: dict[str, list[tuple[float, float]]] = {name: [] for name in chosen}
        train(job, 1)
        for _ in range(rounds):
            for name, (command, taken) in chosen.items():
                turns[name].append(take_turn(job, command, taken, seconds))
    print("| Tool | Fewer steps | Samples taken |\n|---|--:|--:|")
    for name, results in turns.items():
        slowdowns, taken_shares = zip(*results, strict=True)
        margin = 2 * statistics.stdev(slowdowns) / rounds**0.5
        slowdown, share = statistics.mean(slowdowns), statistics.mean(taken_shares)
        print(f"| {name} | {slowdown:.1%} ± {margin:.1%} | {share:.1%} |")


def measure_shares() -> None:
    with with_habit(DEBIAN, "known_shares") as program:
        (process,) = recording(program.pid, seconds=10)["processes"]
    seen = shares(process, lambda count: python_calls(count)[-3:-2])
    for function, share in ("parse", 0.6), ("augment", 0.3), ("rest", 0.1):
        print(f"{function}: {seen[(function,)]:.1%} of the samples, {share:.0%} of the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help="at least 2")
    parser.add_argument("--seconds", type=float, default=2, help="of one turn")
    parser.add_argument("--only", default="", help="a part of a tool's name")
    options = parser.parse_args()
    measure_cost(options.rounds, options.seconds, options.only)
    measure_shares()


if __name__ == "__main__":
    main()
