#!/usr/bin/python3
"""Times unknot, and PyTorch's fr_trace, on the Flight Recorder dumps of a simulated job with one late rank.

Usage: bench/dumps.py [--ranks N...] [--entries N] [--peer-up-to N]
The dumps take about 200 bytes an entry in the temporary folder.
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import matrix, simulated_job
from harness.settings import UNKNOT

LATE = 5


def shared(value: Any, known: dict[str, Any]) -> Any:
    """PyTorch's pickler writes equal strings and frames once."""
    return known.setdefault(repr(value), value)


def write_dumps(folder: Path, ranks: int, entries: int) -> None:
    """Simulates only the last steps, and puts steps that have ended before them."""
    mesh = simulated_job.Mesh(tensor=4, data=ranks // 8, pipeline=2)
    for last in simulated_job.run(mesh, steps=2, late={LATE}):
        unfinished = len(last.entries) - last.done
        rank = simulated_job.Rank(last.number, last.groups)
        rank.issue_step()
        for _ in range(entries // len(rank.entries) - (rank.number == LATE)):
            rank.issue_step()
        rank.done = len(rank.entries) - unfinished
        dump = rank.dump()
        dump["entries"] = dump["entries"][-entries:]
        known: dict[str, Any] = {}
        for entry in dump["entries"]:
            name = entry["profiling_name"] = shared(entry["profiling_name"], known)
            entry["frames"] = list(known.setdefault(f"{name} {entry['pg_id']}", entry["frames"]))
        (folder / f"trace_{rank.number}").write_bytes(pickle.dumps(dump, 2))


def timed(*command: str | Path) -> tuple[str, bytes]:
    """Its time and peak memory in words, and its output."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    cost = f"{time.monotonic() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"
    return cost + (" (failed)" if status else ""), output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[64, 1024, 4096], help="multiples of 8")
    parser.add_argument("--entries", type=int, default=2000)
    parser.add_argument("--peer-up-to", type=int, default=64, help="the most ranks to give fr_trace")
    options = parser.parse_args()
    print("| Ranks | unknot | fr_trace |\n|--:|--:|--:|")
    for ranks in options.ranks:
        with tempfile.TemporaryDirectory() as folder:
            write_dumps(Path(folder), ranks, options.entries)
            ours, output = timed(UNKNOT, "why", "--json", folder)
            assert json.loads(output)["findings"][0]["ranks"] == [LATE]
            peer = ""
            if ranks <= options.peer_up_to:
                module = "torch.distributed.flight_recorder.fr_trace"
                peer, _ = timed(matrix.conda_torch().path, "-m", module, "--prefix", "trace_", folder)
            print(f"| {ranks} | {ours} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
