#!/usr/bin/python3
"""Measures how much `unknot run` slows a PyTorch training loop with DataLoader workers.

Two copies of the job live side by side, one of them under `unknot run` with its defaults, and take turns at
training. Timings on a shared machine are noisy, so unknot's own CPU time and its stops are counted too.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import time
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


def compare(command: list[Path], seconds: float) -> None:
    with Program(*command) as alone, Supervised("", command, ready=True) as watched:
        for job in alone, watched:
            take_turn(job)
        cpu, stops, start = cpu_seconds(watched.pid), wake_ups(watched.pid), time.monotonic()
        pairs: list[dict[Program, float]] = []
        while time.monotonic() - start < seconds or len(pairs) < 2:
            order = (alone, watched) if len(pairs) % 2 else (watched, alone)
            pairs.append({job: take_turn(job) for job in order})
        elapsed = time.monotonic() - start
        cpu, stops = cpu_seconds(watched.pid) - cpu, wake_ups(watched.pid) - stops
        if watched.errors().count("unknot"):
            sys.exit(f"unknot did not leave the job in peace:\n{watched.errors()}")
    slowdowns = [pair[watched] / pair[alone] - 1 for pair in pairs]
    margin = 2 * statistics.stdev(slowdowns) / len(pairs) ** 0.5
    training = sum(pair[watched] for pair in pairs)
    stop = seconds_per_stop()
    median, mean = statistics.median(slowdowns), statistics.mean(slowdowns)
    print(f"{len(pairs)} pairs of {STEPS_PER_TURN} steps, {1000 * training / len(pairs):.0f} ms each")
    print(f"Slowdown: median {median:+.2%}, mean {mean:+.2%} ± {margin:.2%}")
    print(f"unknot's CPU time: {1000 * cpu:.0f} ms in {elapsed:.0f} s, {cpu / elapsed:.2%} of one core")
    print(f"Stops: {stops} of {1e6 * stop:.0f} µs, {stops * stop / training:.3%} of the training time")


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
    parser.add_argument("--seconds", type=float, default=70, help="how long the two take turns")
    command = [torch_interpreters()[-1].path, FIXTURES / "run/training.py"]
    compare(command, parser.parse_args().seconds)
    measure_looks(command)


if __name__ == "__main__":
    main()
