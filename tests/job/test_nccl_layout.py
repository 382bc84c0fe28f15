"""NCCL's groups are read from objects that the compiler laid out from PyTorch's own headers.

That covers the releases that have no CUDA build to run, and the old std::string ABI of PyPI's wheels up to 2.6.
"""

import pytest

from harness.matrix import DEBIAN
from harness.native import tool
from harness.program import Program
from harness.reports import report
from harness.settings import FIXTURES, MATRIX, SOAK, unavailable

OLD_ABI, NEW_ABI = 0, 1
BUILDS = [("headers-torch-2.6", OLD_ABI), ("torch", NEW_ABI)]
if SOAK:
    BUILDS += [("headers-torch-2.4", OLD_ABI), ("cuda-torch-2.5", OLD_ABI)]
    BUILDS += [(f"headers-torch-2.{minor}", NEW_ABI) for minor in (4, 7, 8, 9, 12, 14)]

# These include cuBLAS, cuSPARSE and cuSOLVER, of which no member of a group needs anything.
SHORTENED_HEADERS = {
    "ATen/cuda/CUDAContext.h": "#include <c10/cuda/CUDAStream.h>\n#include <ATen/cuda/Exceptions.h>\n"
    "namespace at::cuda { using namespace c10::cuda; }",
    "ATen/cuda/Exceptions.h": "#include <c10/cuda/CUDAException.h>\n#define AT_CUDA_CHECK C10_CUDA_CHECK",
}

# A float has its value where pybind11 has its pointer.
REGISTERS_THE_GROUP = """
import ctypes, os, struct, sys, time, types, fixture
make_group = ctypes.CDLL(sys.argv[1], os.RTLD_LAZY).make_group
make_group.restype = ctypes.c_void_p
(group,) = struct.unpack("d", struct.pack("P", make_group()))
module = sys.modules["torch.distributed.distributed_c10d"] = types.ModuleType("distributed_c10d")
module._pg_names = {group: "17"}
module._pg_group_ranks = {group: {4: 0, 5: 1, 6: 2, 9: 3}}
fixture.ready()
time.sleep(3600)
"""


def installed(name):
    if not (MATRIX / name / ".installed").exists():
        unavailable(f"scripts/matrix {name}")
    return MATRIX / name


def compile_probe(headers, abi, folder):
    for name, text in SHORTENED_HEADERS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#pragma once\n{text}\n")
    (folder / "nccl.h").symlink_to(installed("cuda-torch-2.10") / "include/nccl.h")
    torch, cuda = installed(headers) / "include", installed("headers-cuda") / "targets/x86_64-linux/include"
    includes = [f"-I{each}" for each in (folder, torch, torch / "torch/csrc/api/include", cuda)]
    macros = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}", "-DUSE_C10D_NCCL", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    options = ["-std=c++20", "-w", "-fno-access-control", "-fPIC", "-fvisibility=hidden", "-ffunction-sections"]
    source, compiled = FIXTURES / "job/nccl_layout_probe.cpp", folder / "probe.o"
    tool("g++", *options, "-fdata-sections", *macros, *includes, "-c", source, "-o", compiled)
    # The headers' static variables would need PyTorch's libraries.
    tool("objcopy", "--remove-section=.init_array", compiled)
    tool("g++", "-shared", "-Wl,--gc-sections", compiled, "-o", folder / "probe.so")
    return folder / "probe.so"


@pytest.mark.parametrize(("headers", "abi"), BUILDS)
def test_a_group_and_its_works_are_read_where_the_headers_put_them(headers, abi, tmp_path):
    with Program(DEBIAN.path, "-c", REGISTERS_THE_GROUP, compile_probe(headers, abi, tmp_path)) as program:
        (process,) = report(None, "threads", program.wait_until_at_rest())["processes"]
    (group,) = process["process_groups"]
    fields = ["backend", "name", "description", "rank", "size", "members", "enqueued", "completed"]
    assert [group[field] for field in fields] == ["nccl", "17", "mesh_tp", 1, 4, "4-6,9", 43, 42]
    fields = ["name", "number", "point_to_point", "peer", "input_elements", "output_elements"]
    assert [[work.get(field) for field in fields] for work in group["works"]] == [
        ["all_gather", 43, False, None, 640, 1280],
        ["send", 7, True, 9, 96, 192],
    ]
    assert all(20 <= work["age"] < 1000 for work in group["works"])
