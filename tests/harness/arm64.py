"""Runs Debian's arm64 Python under qemu, and brings back what the guest wrote."""

import json
import os
import shutil
import subprocess
import tarfile

from harness.accounts import call_order
from harness.cores import assert_chain_agrees
from harness.reports import thread_named, threads
from harness.settings import FIXTURES, MATRIX, TIMEOUT, environment, unavailable

FOLDER = MATRIX / "arm64"
ROOT = FOLDER / "root"
PYTHON = "usr/bin/python3.11"
GUEST_FIXTURES = ["fixture.py", "chain/chain.py", "cores/troubles.py", "demo/deadlock.py"]
MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_blk"]

# What the commands leave in /out comes back on the disk.
INIT = """#!/bin/busybox sh
/bin/busybox mkdir -p /proc /dev /tmp /out /box && /bin/busybox --install -s /box
export PATH=/opt/bin:/usr/bin:/box PYTHONPATH=/fixtures FIXTURE_BUILD=/fixtures PYTHONUTF8=1
mount -t proc proc /proc && mount -t devtmpfs dev /dev
for module in /modules/*; do insmod $module; done
ulimit -c unlimited
start() {
  mkdir /out/$1 && cd /out/$1 && mkfifo said && shift
  (ulimit -s 512 && exec /%s -S "$@") >said &
  { read -r line && echo "$line" >account; } <said && rm said
}
until_asleep() {
  while cat /proc/$!/task/*/stat | grep -qv ') S '; do sleep 0.05; done
}
%s
tar -cf /dev/vda -C /out . && sync
poweroff -f
"""

# Each scene says READY, and then crashes or is ended once all its threads sleep.
SCENE = """scene() {
  start "$@"
  case "$*" in *crash*) ;; *) until_asleep && kill -ABRT $! ;; esac
  wait
}
"""


def require(*programs):
    if not (FOLDER / "kernel").exists():
        unavailable("Debian's arm64 packages (scripts/matrix arm64)")
    for program in ("aarch64-linux-gnu-gcc", *programs):
        if not shutil.which(program):
            unavailable(program)


def build_fixtures(folder):
    """The libraries sign their return addresses, as those of Debian 13, Fedora and Ubuntu do. One has no
    unwind tables."""
    folder.mkdir()
    for script in GUEST_FIXTURES:
        shutil.copy(FIXTURES / script, folder)
    only_frame_pointers = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    for source, extra in (("native/calls.c", only_frame_pointers), ("cores/troubles.c", ["-g"])):
        flags = [*extra, "-O1", "-shared", "-fPIC", "-mbranch-protection=standard"]
        library = folder / f"lib{(FIXTURES / source).stem}.so"
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, FIXTURES / source, "-o", library], check=True)
    return folder


def account_in(text):
    return json.loads(text.removeprefix("READY").strip() or "{}")


def write_initramfs(root, path):
    """In cpio's format "newc"."""

    def entry(number, name, mode=0, content=b""):
        fields = [number, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0]
        head = b"070701" + b"".join(b"%08x" % field for field in fields) + name + b"\0"
        return head + bytes(-len(head) % 4) + content + bytes(-len(content) % 4)

    with path.open("wb") as archive:
        for number, file in enumerate(sorted(root.rglob("*")), 1):
            content = (
                os.fsencode(file.readlink())
                if file.is_symlink()
                else file.read_bytes()
                if file.is_file()
                else b""
            )
            archive.write(entry(number, os.fsencode(file.relative_to(root)), file.lstat().st_mode, content))
        archive.write(entry(0, b"TRAILER!!!"))


def make_root(folder, packages=ROOT, unused=()):
    """The guest's files: Debian's unpacked packages, the fixtures, and the disk's drivers."""
    require("qemu-system-aarch64")
    root = folder / "root"
    shutil.copytree(packages, root, symlinks=True, ignore=shutil.ignore_patterns("gconv", "*.a", *unused))
    build_fixtures(root / "fixtures")
    (root / "modules").mkdir()
    for index, name in enumerate(MODULES):
        for module in (FOLDER / "modules").glob(f"{name}.ko*"):
            shutil.copy(module, root / f"modules/{index}-{module.name}")
    return root


def run_machine(root, commands, memory="1G"):
    """Boots Debian's arm64 kernel on `root`, and runs shell commands. Gives the guest's /out and console."""
    folder = root.parent
    (root / "init").write_text(INIT % (PYTHON, commands))
    (root / "init").chmod(0o755)
    write_initramfs(root, folder / "initramfs")
    with (folder / "disk").open("wb") as disk:
        disk.truncate(1 << 30)
    command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-m", memory]
    command += ["-nographic", "-nic", "none", "-no-reboot", "-kernel", FOLDER / "kernel"]
    command += ["-initrd", "initramfs", "-append", "quiet panic=-1 cryptomgr.notests"]
    command += ["-drive", "file=disk,format=raw,if=none,id=disk", "-device", "virtio-blk-device,drive=disk"]
    console = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=4 * TIMEOUT,
        env=environment(),
    )
    with tarfile.open(folder / "disk", "r:") as archive:
        archive.extractall(folder / "out")
    for large in ("disk", "initramfs"):
        (folder / large).unlink()
    return folder / "out", (console.stdout + console.stderr).decode(errors="replace")


def boot(folder, scenes):
    """Runs `scenes`, a dict of Python's arguments by name. Gives the guest's root and the folder in which
    each scene has its `core` and `account`."""
    root = make_root(folder, unused=["libcrypto*", "libssl*", "libdb-*", "libsqlite*"])
    commands = SCENE + "\n".join(f"scene {name} {words}" for name, words in scenes.items())
    results, console = run_machine(root, commands)
    for name in scenes:
        assert (results / name / "core").exists(), console
    return root, results


def assert_merged(report, account):
    """For chain.py."""
    assert_chain_agrees(report, account)
    main = thread_named(report, "MainThread")
    assert call_order(main) == "c_park innermost c_inner forward step c_outer outermost <module>".split()
    assert [each["tid"] for each in threads(report) if each["holds_gil"]] == [account["tid"]]
    assert {each["end"] for each in threads(report)} == {"complete"}
    assert not report["warnings"]


def assert_deadlocked(report):
    """For troubles.py."""
    finding = report["findings"][0]
    assert (finding["kind"], finding["certainty"], len(finding["threads"])) == ("deadlock", "proven", 2)
    assert thread_named(report, "MainThread")["wait"]["kind"] == "mutex"
    assert thread_named(report, "refiller")["wait"]["kind"] == "gil"
