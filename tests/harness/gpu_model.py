"""Builds fixtures/gpu/model/ into stand-ins for the CUDA libraries of one environment."""

import fcntl
import functools
import hashlib
import re
import subprocess
from pathlib import Path

from harness.settings import BUILD, FIXTURES

SOURCES = FIXTURES / "gpu/model"
DRIVER = "libcuda.so.1"
DRIVER_SOURCES = ["context.c", "device.c", "fabric.c", "graphs.c", "memory.c", "streams.c"]
# The real cuBLAS has a private copy of the runtime, which would ask the driver for far more than it has.
REPLACED = {
    "libcudart": ["properties.c", "runtime.c"],
    "libnccl": ["collectives.c", "communicator.c"],
    "libcublas": [],
    "libcublasLt": ["blas.c"],
}
# A tail call would drop the entry point from the stack.
FLAGS = ["-std=gnu2x", "-O1", "-fno-optimize-sibling-calls", "-fvisibility=hidden", "-fPIC", "-pthread"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


def _symbols(option, *libraries):
    """The functions that they define or need, as (name, version)."""
    listing = subprocess.check_output(["nm", "--dynamic", option, *libraries], text=True)
    return sorted(set(re.findall(r" [TWU] (\w+)(?:@+(\S+))?$", listing, re.MULTILINE)))


def _link(library, sources, symbols, *options):
    """Each of `symbols` that the sources do not define succeeds and does nothing."""
    stubs = library.with_name(library.name + ".c")
    stub = '__attribute__((weak, alias("succeed"), visibility("default"))) int {}(void);\n'
    names = sorted({name for name, _ in symbols} - {"_init", "_fini"})
    stubs.write_text("static int succeed(void) { return 0; }\n" + "".join(map(stub.format, names)))
    # The loader insists on the real library's symbol version. Each of these libraries has at most one.
    if version := next((version for _, version in symbols if version), None):
        script = library.with_name(library.name + ".map")
        script.write_text(f"{version} {{ global: *; }};\n")
        options += (f"-Wl,--version-script={script}",)
    files = [stubs, *(SOURCES / name for name in sources)]
    linking = ["-shared", "-s", f"-Wl,-soname,{library.name},-rpath,$ORIGIN", "-o", library]
    subprocess.run(["gcc", *FLAGS, *WARNINGS, *files, *linking, *options], check=True)


def _real_library(prefix, stem):
    """By its soname, which is the shortest name with a version."""
    return min(prefix.glob(f"lib/{stem}.so.*"), key=lambda path: len(path.name))


def _build(prefix, folder):
    # The environment has no driver whose exports could be listed.
    folders = [prefix / "lib", *prefix.glob("lib/python3.*/site-packages/torch/lib")]
    patterns = ["libtorch*.so", "libc10_cuda.so", "libcaffe2_nvrtc.so"]
    users = {path.resolve() for each in folders for pattern in patterns for path in each.glob(pattern)}
    needed = [symbol for symbol in _symbols("--undefined-only", *users) if re.match("cu[A-Z]", symbol[0])]
    _link(folder / DRIVER, DRIVER_SOURCES, [each for each in needed if not each[1]])

    major, minor = _real_library(prefix, "libcudart").resolve().name.split(".")[2:4]
    version = f"-DCUDA_VERSION={1000 * int(major) + 10 * int(minor)}"
    for stem, sources in REPLACED.items():
        real = _real_library(prefix, stem)
        _link(folder / real.name, sources, _symbols("--defined-only", real), version, folder / DRIVER)


@functools.cache
def model_libraries(prefix):
    """For LD_PRELOAD. They have the sonames of the real libraries, which are therefore never loaded."""
    folder = BUILD / "gpu-model" / prefix.name
    folder.mkdir(parents=True, exist_ok=True)
    inputs = [*sorted(SOURCES.iterdir()), Path(__file__), prefix / ".installed"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = folder / "built-from"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != digest:
            stamp.unlink(missing_ok=True)
            _build(prefix, folder)
            stamp.write_text(digest)
    return [folder / DRIVER, *(folder / _real_library(prefix, stem).name for stem in REPLACED)]
