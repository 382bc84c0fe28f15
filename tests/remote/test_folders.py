"""Many files, and folders of them, as one report."""

import json
import shutil
import subprocess

import pytest

from harness.matrix import DEBIAN
from harness.program import Program
from harness.reports import unknot
from harness.settings import MATRIX, TIMEOUT, unavailable


def dump(pid, function="step"):
    return (
        f"Process {pid}: python train.py\nPython v3.11.2 (/usr/bin/python3.11)\n\n"
        f'Thread {pid} (idle): "MainThread"\n    {function} (train.py:7)\n    <module> (train.py:20)\n'
    )


def saved(rank, time=1.0, function="step", **more):
    thread = {"tid": 7, "frames": [{"kind": "python", "function": function, "file": "train.py", "line": 7}]}
    process = {"pid": 7, "host": "pod", "rank": rank, "time": time, "threads": [thread]}
    return json.dumps({"format": "unknot/1", "processes": [process], **more})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    return folder


def merged(*words):
    result = unknot("--json", *words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ranks(report):
    return [process["rank"] for process in report["processes"]]


@pytest.mark.parametrize(
    "names, expected",
    [
        ("rank10.txt rank2.txt", [2, 10]),
        ("rank_03.log node1-rank-12.dump RANK=4", [4, 12, 3]),
        ("rank0/stacks rank1/stacks", [0, 1]),
        ("dump_0.txt dump_1.txt dump_3.txt", [0, 1, 3]),
        ("n1_local_rank0_global_rank8 n1_local_rank1_rank9", [8, 9]),
        ("5000.txt 5001.txt", [None, None]),
        ("rank.5000 rank.5001", [None, None]),
        ("local_rank1.txt frank2.txt node_rank3.txt", [None, None, None]),
        ("node1-rank0 node2-rank0", [None, None]),
    ],
)
def test_a_file_s_name_gives_its_rank(tmp_path, names, expected):
    write(tmp_path, {name: dump(5000 + i) for i, name in enumerate(names.split())})
    assert ranks(merged(tmp_path)) == expected


def test_the_content_s_rank_wins_and_equal_pids_are_no_repeat(tmp_path):
    write(tmp_path, {"rank0.json": saved(5), "rank1.txt": dump(7), "rank2.txt": dump(7)})
    assert ranks(merged(*sorted(tmp_path.iterdir()))) == [5, 1, 2]


def test_a_process_that_is_given_twice_counts_once(tmp_path):
    write(
        tmp_path, {"a": saved(0), "b": saved(1), "c": saved(1, 2.0, "later"), "d": saved(0) + "\n" + saved(1)}
    )
    report = merged(tmp_path, tmp_path / "a")
    assert ranks(report) == [0, 1]
    assert report["processes"][1]["threads"][0]["frames"][0]["function"] == "later"
    assert report["warnings"] == ["the files have ranks 0-1 more than once, and each counts once"]


def test_a_host_that_answered_the_second_time_has_answered(tmp_path):
    first = saved(0, hosts=[{"name": "a"}, {"name": "b", "failure": "timed out"}])
    write(tmp_path, {"1": first, "2": saved(1, hosts=[{"name": "b"}])})
    assert merged(tmp_path)["hosts"] == [{"name": "a"}, {"name": "b"}]


def test_what_cannot_be_read_costs_a_warning(tmp_path):
    files = {"rank0.json": saved(0), "rank1.json": saved(1)[:60], "rank2.txt": "Error: Permission Denied\n"}
    write(
        tmp_path, {**files, "notes.md": "It hung.\n", "config.json": "{}", ".hidden": "", "old/x": saved(3)}
    )
    report = merged(tmp_path)
    assert ranks(report) == [0]
    unrelated, cut, denied = report["warnings"]
    assert unrelated.endswith(": old, config.json and notes.md")
    assert "rank1.json" in cut and "cut off" in cut and "rank2.txt" in denied

    assert ranks(merged(tmp_path / "rank1.json", tmp_path / "rank0.json")) == [0]
    for names in (["rank1.json"], ["rank1.json", "rank2.txt"], ["rank0.json", "misspelt"]):
        result = unknot(*(tmp_path / name for name in names))
        assert (result.returncode, result.stdout) == (1, "")


def test_many_unreadable_files_cost_few_warnings(tmp_path):
    write(tmp_path, {"rank0.json": saved(0), **{f"rank{rank}.json": "" for rank in range(1, 101)}})
    warnings = merged(tmp_path)["warnings"]
    assert len(warnings) == 6 and "95 more files" in warnings[-1]


@pytest.fixture(scope="module")
def programs():
    with Program.python(DEBIAN, "chain/chain.py") as one, Program.python(DEBIAN, "chain/chain.py") as other:
        yield [one.wait_until_asleep(), other.wait_until_asleep()]


def by_py_spy(program, path):
    if not (MATRIX / "tools/bin/py-spy").exists():
        unavailable("py-spy")
    command = [MATRIX / "tools/bin/py-spy", "dump", "--pid", str(program.pid)]
    path.write_bytes(subprocess.check_output(command, timeout=TIMEOUT))


def by_gcore(program, path):
    shutil.move(program.gcore(), path)


def by_unknot(program, path):
    path.write_text(unknot("bt", "--json", program.pid).stdout)


@pytest.mark.parametrize("save", [by_py_spy, by_gcore, by_unknot])
def test_a_folder_of_real_files(tmp_path, programs, save):
    for rank, program in enumerate(programs):
        save(program, tmp_path / f"rank{rank}.{program.pid}")
    shutil.copy("/bin/true", tmp_path)
    report = merged(tmp_path)
    assert [(each["rank"], each["pid"]) for each in report["processes"]] == list(
        enumerate(program.pid for program in programs)
    )
    assert all({thread["process"] for thread in group["threads"]} == {0, 1} for group in report["groups"])
    assert report["warnings"][-1].endswith(": true")


def test_among_cores_a_worker_is_not_a_second_rank(tmp_path):
    script = "import os, time, fixture\nif child := os.fork(): fixture.ready(child=child)\ntime.sleep(3600)"
    with Program(DEBIAN.path, "-c", script, env={"RANK": "1", "WORLD_SIZE": "2"}) as program:
        by_gcore(program, tmp_path / "core.a")
        rank, program.pid = program.pid, program.account["child"]
        try:
            by_gcore(program, tmp_path / "core.b")
        finally:
            program.pid = rank
    parent, child = merged(tmp_path)["processes"]
    assert (parent["rank"], child["rank"], child["membership"]["owner_rank"]) == (1, None, 1)
