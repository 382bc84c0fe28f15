"""NCCL's counters are read from objects that the compiler laid out from PyTorch's own headers."""

import re

from harness.matrix import conda_torch
from harness.native import tool
from harness.program import Program
from harness.reports import report
from harness.settings import FIXTURES

STAND_IN = FIXTURES / "job/nccl_stand_in.cpp"
MAKES_GROUPS = """
import ctypes, sys, time, fixture
library = ctypes.CDLL(sys.argv[1])
library.make_group(3, 8, b"0", 43, b"_ALLGATHER_BASE", 40, b"BROADCAST")
library.make_group(1, 2, b"5f1c09be77d2a4c3e8b6", 9, b"ALLREDUCE", 500, b"SEND")
fixture.ready()
time.sleep(3600)
"""


def header(name):
    return (conda_torch().path.parents[1] / "include/torch/csrc/distributed/c10d" / name).read_text()


def test_the_rank_name_and_counters_are_where_the_headers_put_them(tmp_path):
    python = conda_torch()
    prefix, library = python.path.parents[1], tmp_path / "libstand_in.so"
    status = re.search(r"struct ProcessGroupStatus {.*?\n};", header("logger.hpp"), re.DOTALL)[0]
    (tmp_path / "process_group_status.inc").write_text(status)
    includes = [f"-I{prefix}/include", f"-I{tmp_path}"]
    linked = [f"-L{prefix}/lib", "-ltorch_cpu", "-lc10"]
    # Optimised as PyTorch is, so that the watchdog's stack is as short as the real one.
    tool("g++", "-std=c++20", "-O2", "-shared", "-fPIC", *includes, STAND_IN, "-o", library, *linked)
    with Program(python.path, "-c", MAKES_GROUPS, library) as program:
        (process,) = report(None, "threads", program.wait_until_at_rest())["processes"]
    fields = ["backend", "name", "rank", "size", "enqueued", "completed", "collective"]
    assert [[group[field] for field in fields] for group in process["process_groups"]] == [
        ["nccl", "0", 3, 8, 43, 40, "all_gather"],
        ["nccl", "5f1c09be77d2a4c3e8b6", 1, 2, 9, 8, "all_reduce"],
    ]


def test_the_stand_in_is_declared_as_the_real_class_is():
    def declarations(text):
        code = re.sub(r"//.*", "", text)
        bases = re.search(r"ProcessGroupNCCL : (.*) {", code)[1]
        watchdog = re.search(r"class Watchdog {(.*?) pg_;", code, re.DOTALL)[1]
        return bases, "virtual" in watchdog, watchdog.partition("private:")[2].split()

    real = header("ProcessGroupNCCL.hpp")
    assert declarations(STAND_IN.read_text()) == declarations(real)
    assert re.search(r"std::shared_ptr<ProcessGroupStatus> pgStatus_ =\s+std::make_shared", real)
