#!/usr/bin/python3
"""Times the merging of simulated ranks, made from the real report of a hung PyTorch job.

Usage: bench/merge.py [--ranks N...] [--forms FORM...] [--report FILE]
The largest form takes about 200 KB a rank in the temporary folder.
"""

from __future__ import annotations

import argparse
import copy
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterator

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import matrix
from harness.jobs import Job
from harness.settings import UNKNOT

THREADS = 40
RANKS_PER_HOST = 8
STRAGGLER = 77
# Numbers that stand for a rank's own in its text. A thread's id is its process's with two more digits.
RANK, LOCAL_RANK, PID, HOST = 900_000_001, 900_000_002, 8_000_003, 900_000_004
FORMS = {
    "ranks": "A file a rank",
    "hosts": "A file a host",
    "one": "One file",
    "pretty": "One file, indented",
}

Json = Dict[str, Any]


def real_report() -> Json:
    """Of two ranks of DDP, of which rank 1 is stuck on a file."""
    with Job(matrix.torch_interpreters()[-1], "file", launcher="torchrun") as job:
        job.settled_report()
        report: Json = job.report("--samples", 5)
        return report


def pattern(real: Json, world_size: int) -> Json:
    """The process with stand-ins for its ids, and with its side threads repeated up to THREADS."""
    process = copy.deepcopy(real)
    main, *others = process["threads"]
    is_idle = [each for each in others if "AsyncWork::execute" not in json.dumps(each)]
    threads = [main, *itertools.islice(itertools.chain(others, itertools.cycle(is_idle)), THREADS - 1)]
    process["threads"] = [{**thread, "tid": PID * 100 + i} for i, thread in enumerate(threads)]
    for sample in process.get("samples", []):
        by_tid = {each["tid"]: each for each in sample["threads"]}
        sample["threads"] = [{**by_tid[each["tid"]], "tid": PID * 100 + i} for i, each in enumerate(threads)]
    process.update(pid=PID * 100, rank=RANK, host=f"simulated{HOST}", debugger_target="")
    process["membership"].update(world_size=world_size, local_rank=LOCAL_RANK, local_size=RANKS_PER_HOST)
    for group in process.get("process_groups", []):
        group.update(rank=RANK, size=world_size)
    return process


def simulated_ranks(report: Json, world_size: int, indent: int | None) -> Iterator[str]:
    texts = {
        each["rank"]: json.dumps(pattern(each, world_size), indent=indent).replace("\n", "\n    ")
        for each in report["processes"]
        if each["rank"] is not None
    }
    for rank in range(world_size):
        host, local_rank = divmod(rank, RANKS_PER_HOST)
        text = texts[1 if rank == STRAGGLER else 0]
        for stand_in, own in (RANK, rank), (LOCAL_RANK, local_rank), (PID, 100 + rank), (HOST, host):
            text = text.replace(str(stand_in), str(own))
        yield text


def write_reports(folder: Path, report: Json, world_size: int, form: str) -> None:
    ranks = simulated_ranks(report, world_size, 2 if form == "pretty" else None)
    per_file = {"ranks": 1, "hosts": RANKS_PER_HOST}.get(form, world_size)
    for first in range(0, world_size, per_file):
        with (folder / f"{first}.json").open("w") as file:
            file.write('{"format": "unknot/1", "warnings": ["these ranks are simulated"], "processes": [\n')
            file.writelines(
                ("," if i else "") + text for i, text in enumerate(itertools.islice(ranks, per_file))
            )
            file.write("]}\n")


def measure(folder: Path) -> tuple[list[float], str]:
    """Seconds on the clock, in the program and in the kernel, peak kilobytes, and the text."""
    command = ["/usr/bin/time", "-f", "%e %U %S %M", str(UNKNOT), str(folder)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    if f"rank {STRAGGLER}" not in result.stdout.lower() or "straggler" not in result.stdout.lower():
        raise RuntimeError(f"the report does not name the straggler:\n{result.stdout[:2000]}")
    return [float(word) for word in result.stderr.splitlines()[-1].split()], result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ranks", type=int, nargs="+", default=[1024, 4096, 16_384], help=f"each above {STRAGGLER}"
    )
    parser.add_argument("--forms", nargs="+", choices=list(FORMS), default=list(FORMS))
    parser.add_argument(
        "--report", type=Path, help="of a job whose rank 1 holds up rank 0, in place of running one"
    )
    options = parser.parse_args()
    report = json.loads(options.report.read_text()) if options.report else real_report()
    print(
        f"| Simulated ranks of {THREADS} threads | Saved as | Size | Time | CPU time | Peak memory | Lines |"
    )
    print("|--:|---|--:|--:|--:|--:|--:|")
    for world_size, form in itertools.product(options.ranks, options.forms):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_reports(folder, report, world_size, form)
            size = sum(path.stat().st_size for path in folder.iterdir())
            (wall, user, system, peak), text = measure(folder)
        cost = f"{wall:.1f} s | {user + system:.1f} s | {peak / 1024:.0f} MB"
        print(
            f"| {world_size:,} | {FORMS[form]} | {size / 1e9:.2f} GB | {cost} | {len(text.splitlines())} |",
            flush=True,
        )
    print("\n" + text)


if __name__ == "__main__":
    main()
