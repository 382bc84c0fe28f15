"""The package under a real ptrace_scope 1, on Debian's kernel in qemu. Only the soak runs it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.arm64 import write_initramfs
from harness.matrix import DEBIAN
from harness.package import PACKAGE
from harness.settings import FIXTURES, MATRIX, SOAK, TIMEOUT, UNKNOT, environment, unavailable

FOLDER = MATRIX / "amd64"
LIBRARY = Path(f"/usr/lib/python{DEBIAN.series}")
PYTEST = ["pytest", "_pytest", "pluggy", "iniconfig", "packaging", "attr", "py"]
INIT = f"""#!/bin/busybox sh
/bin/busybox mkdir -p /proc /dev /tmp /etc && /bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t devtmpfs dev /dev && chmod 755 / && chmod 777 /tmp && cd /tmp
echo 1 >/proc/sys/kernel/yama/ptrace_scope
echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd
su user -c 'PATH=/bin PYTHONPATH=/python {DEBIAN.path} /python/under_yama.py'
poweroff -f
"""


def make_root(root):
    def add(path):
        copy = root / Path(path).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)

    unused = shutil.ignore_patterns("test", "config-*", "idlelib", "lib2to3", "ensurepip", "pydoc_data")
    shutil.copytree(LIBRARY, root / LIBRARY.relative_to("/"), ignore=unused, ignore_dangling_symlinks=True)
    linked = subprocess.check_output(
        ["ldd", UNKNOT, DEBIAN.path, *LIBRARY.glob("lib-dynload/*.so")], text=True
    )
    for path in {DEBIAN.path, *re.findall(r"(/\S+) \(0x", linked)}:
        add(path)
    shutil.copytree(FIXTURES / "python", root / "python")
    for package in [PACKAGE / "unknot", *(Path("/usr/lib/python3/dist-packages", name) for name in PYTEST)]:
        shutil.copytree(package, root / "python" / package.name)
    (root / "bin").mkdir()
    for program in FOLDER / "busybox", UNKNOT:
        shutil.copy(program, root / "bin")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)


@pytest.mark.skipif(not SOAK, reason="it boots a kernel")
def test_a_process_allows_its_helper_and_nobody_else(tmp_path):
    if not (FOLDER / "kernel").exists() or not shutil.which("qemu-system-x86_64"):
        unavailable("Debian's kernel and qemu (scripts/deps soak; scripts/matrix soak)")
    make_root(tmp_path / "root")
    write_initramfs(tmp_path / "root", tmp_path / "initramfs")
    command = ["qemu-system-x86_64", "-m", "1024", "-nographic", "-nic", "none", "-no-reboot"]
    command += ["-kernel", FOLDER / "kernel", "-initrd", tmp_path / "initramfs"]
    command += ["-append", "console=ttyS0 quiet panic=-1 cryptomgr.notests"]
    console = subprocess.check_output(
        command, stdin=subprocess.DEVNULL, errors="replace", timeout=4 * TIMEOUT, env=environment()
    )
    shutil.rmtree(tmp_path)
    assert "FOUND " in console, console
    found, _ = json.JSONDecoder().raw_decode(console.partition("FOUND ")[2])
    assert found["user"] == 1000
    assert "ptrace_scope is 1" in found["before"] and "ptrace_scope is 1" in found["during"]
    assert found["look"] and found["watch"] == [True, True, False]
    assert "ptrace_scope is 1" in found["warnings"][0] and "process" in found["refusal"]
    assert "Deadlock (proven)" in found["pytest"] and "1 failed" in found["pytest"], found["pytest"]
