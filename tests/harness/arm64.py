"""Runs Debian's arm64 Python under qemu, and brings back its cores."""

import json
import os
import shutil
import subprocess
import tarfile

from harness.settings import FIXTURES, MATRIX, TIMEOUT, environment, unavailable

FOLDER = MATRIX / "arm64"
ROOT = FOLDER / "root"
PYTHON = "usr/bin/python3.11"
GUEST_FIXTURES = ["fixture.py", "chain/chain.py", "cores/troubles.py"]
MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_blk"]

# Each scene says READY, and then crashes or is ended once all its threads sleep. Its core goes to the disk.
INIT = """#!/bin/busybox sh
/bin/busybox mkdir -p /proc /dev /out /box && /bin/busybox --install -s /box
export PATH=/box PYTHONPATH=/fixtures FIXTURE_BUILD=/fixtures PYTHONUTF8=1
mount -t proc proc /proc && mount -t devtmpfs dev /dev
for module in /modules/*; do insmod $module; done
ulimit -c unlimited && ulimit -s 512
scene() {
  mkdir /out/$1 && cd /out/$1 && mkfifo said && shift
  /%s -S "$@" >said &
  { read -r line && echo "$line" >account; } <said && rm said
  case "$*" in *crash*) ;; *)
    while cat /proc/$!/task/*/stat | grep -qv ') S '; do sleep 0.05; done
    kill -ABRT $!
  esac
  wait
}
%s
tar -cf /dev/vda -C /out . && sync
poweroff -f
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


def boot(folder, scenes):
    """Boots Debian's arm64 kernel on `scenes`, a dict of Python's arguments by name. Gives the guest's root
    and the folder in which each scene has its `core` and `account`."""
    require("qemu-system-aarch64")
    root = folder / "root"
    unused = shutil.ignore_patterns("gconv", "libcrypto*", "libssl*", "libdb-*", "libsqlite*", "*.a")
    shutil.copytree(ROOT, root, symlinks=True, ignore=unused)
    build_fixtures(root / "fixtures")
    (root / "modules").mkdir()
    for index, name in enumerate(MODULES):
        for module in (FOLDER / "modules").glob(f"{name}.ko*"):
            shutil.copy(module, root / f"modules/{index}-{module.name}")
    (root / "init").write_text(
        INIT % (PYTHON, "\n".join(f"scene {name} {words}" for name, words in scenes.items()))
    )
    (root / "init").chmod(0o755)
    write_initramfs(root, folder / "initramfs")
    with (folder / "disk").open("wb") as disk:
        disk.truncate(1 << 30)
    command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-m", "1024"]
    command += [
        "-nographic",
        "-nic",
        "none",
        "-no-reboot",
        "-kernel",
        FOLDER / "kernel",
        "-initrd",
        "initramfs",
    ]
    command += [
        "-append",
        "quiet panic=-1 cryptomgr.notests",
        "-drive",
        "file=disk,format=raw,if=none,id=disk",
    ]
    command += ["-device", "virtio-blk-device,drive=disk"]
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
    for name in scenes:
        assert (folder / "out" / name / "core").exists(), (console.stdout + console.stderr).decode(
            errors="replace"
        )
    for large in ("disk", "initramfs"):
        (folder / large).unlink()
    return root, folder / "out"
