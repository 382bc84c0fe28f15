#!/usr/bin/python3
"""One snapshot of 8 PyTorch ranks: `unknot job` against `py-spy dump --native` on each in turn."""

from __future__ import annotations

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from measure import Ticker, median, run_once

from harness.jobs import Job
from harness.matrix import torch_interpreters
from harness.settings import BUILD, MATRIX, UNKNOT, environment

RANKS = 8
RUNS = 5


def main() -> None:
    ticker = Ticker(BUILD / "fixtures/libticker.so")
    with Job(torch_interpreters()[-1], "sleep", RANKS, "torchrun") as job:
        job.settled_report()
        each_rank = 'for pid; do "$0" dump --native --pid "$pid" || exit; done'
        commands = {
            "unknot job --samples 1": [UNKNOT, "job", job.pid, "--samples", "1"],
            "py-spy on each rank": ["sh", "-c", each_rank, MATRIX / "tools/bin/py-spy", *job.ranks],
        }
        print("| Command | Wall | Peak memory |\n|---|---|---|")
        walls = []
        for name, command in commands.items():
            words = [str(word) for word in command]
            runs = [run_once(words, "backward", ticker, environment()) for _ in range(RUNS + 1)]
            cost = median([run for run in runs[1:] if run])
            walls.append(cost.wall_ms)
            print(f"| {name} | {cost.wall_ms:.0f} ms | {cost.peak_mb:.0f} MB |")
        print(f"\nunknot takes {walls[1] / walls[0]:.1f} times less.")


if __name__ == "__main__":
    main()
