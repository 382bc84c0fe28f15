#!/usr/bin/python3
"""Measures how much `unknot run` slows a PyTorch training loop with DataLoader workers.

Three copies of the job live side by side, one of them under `unknot run` with its defaults, and take turns at
training. Equal processes differ in speed for as long as they live, so each round starts new ones.
"""

from __future__ import annotations

import argparse
import random
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measure import Ticker

from harness.matrix import torch_interpreters
from harness.program import Program
from harness.settings import BUILD, FIXTURES, UNKNOT
from harness.supervised import Supervised

STEPS_PER_TURN = 50  # One epoch.
SECONDS_BETWEEN_LOOKS = 60  # At a healthy job, with the default --stall.
SIGNALS = 5000
SIGNAL_LOOP = f"""
import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: None)
start = time.perf_counter()
for _ in range({SIGNALS}): os.kill(os.getpid(), signal.SIGUSR1)
print(time.perf_counter() - start)
"""


def take_turn(job: Program) -> float:
    job.process.stdin.write(b"%d\n" % STEPS_PER_TURN)
    return float(job.next_account()["seconds"])


def cpu_seconds(pid: int) -> float:
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def wake_ups(pid: int) -> int:
    """Of the tracer's thread, which sleeps until a thread of the job stops or ends."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0])


def seconds_per_stop() -> float:
    loop = [sys.executable, "-c", SIGNAL_LOOP]
    alone, traced = (float(subprocess.check_output([*start, *loop])) for start in ([], [UNKNOT, "run", "--"]))
    return (traced - alone) / SIGNALS


@dataclass(frozen=True)
class Round:
    slowdown: float
    control: float  # The same figure for a second copy without unknot, which shows the noise.
    cpu_share: float
    stops_per_second: float  # Of training.


def run_round(command: list[Path], seconds: float) -> Round:
    with Program(*command) as alone, Program(*command) as twin, Supervised(
        "", command, ready=True
    ) as watched:
        times: dict[Program, list[float]] = {alone: [], twin: [], watched: []}
        for job in times:
            take_turn(job)
        cpu, stops, start = cpu_seconds(watched.pid), wake_ups(watched.pid), time.monotonic()
        while time.monotonic() - start < seconds:
            for job in random.sample(list(times), len(times)):
                times[job].append(take_turn(job))
        cpu, stops = cpu_seconds(watched.pid) - cpu, wake_ups(watched.pid) - stops
        if watched.errors().count("unknot"):
            sys.exit(f"unknot did not leave the job in peace:\n{watched.errors()}")

    def slowdown(job: Program, base: Program) -> float:
        return statistics.median(one / other for one, other in zip(times[job], times[base], strict=True)) - 1

    training = sum(times[watched])
    against_both = (slowdown(watched, alone) + slowdown(watched, twin)) / 2
    return Round(against_both, slowdown(twin, alone), cpu / training, stops / training)


def with_margin(values: list[float]) -> str:
    return f"{statistics.mean(values):+.2%} ± {2 * statistics.stdev(values) / len(values) ** 0.5:.2%}"


def compare(command: list[Path], count: int, seconds: float) -> None:
    rounds = []
    for number in range(1, count + 1):
        rounds.append(run_round(command, seconds))
        print(f"Round {number}: {rounds[-1].slowdown:+.2%}, control {rounds[-1].control:+.2%}", flush=True)
    stop, stops = seconds_per_stop(), statistics.mean(each.stops_per_second for each in rounds)
    print(f"{count} rounds of {seconds:.0f} s; margins are two standard errors")
    print(f"Slowdown under unknot run: {with_margin([each.slowdown for each in rounds])}")
    print(f"Between two copies without it: {with_margin([each.control for each in rounds])}")
    print(f"unknot's CPU time: {statistics.mean(each.cpu_share for each in rounds):.2%} of the training time")
    print(f"Stops: {stops:.0f} a second of {1e6 * stop:.0f} µs, {stops * stop:.3%} of the training time")


def measure_looks(command: list[Path]) -> None:
    """With a short --stall, so that each turn has a look in it."""
    ticker = Ticker(BUILD / "fixtures/libticker.so")
    preloaded = ["env", *(f"{name}={value}" for name, value in ticker.environment.items()), *command]
    with Supervised("--stall 2", preloaded, ready=True) as job:
        gaps = []
        for _ in range(10):
            ticker.take_longest_gap_ms()
            take_turn(job)
            gaps.append(ticker.take_longest_gap_ms())
    gap = statistics.median(gaps)
    share = gap / 1000 / SECONDS_BETWEEN_LOOKS
    print(f"A look at the stacks freezes it for at most {gap:.1f} ms, {share:.3%} of the time between two")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12, help="at least 2")
    parser.add_argument(
        "--seconds", type=float, default=32, help="of one round; the first look comes after 30"
    )
    options = parser.parse_args()
    command = [torch_interpreters()[-1].path, FIXTURES / "run/training.py"]
    compare(command, options.rounds, options.seconds)
    measure_looks(command)


if __name__ == "__main__":
    main()
