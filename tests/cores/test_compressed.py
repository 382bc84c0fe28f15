"""Compressed and piped files give what the plain ones give, and leave nothing behind."""

import os
import pty
import struct
import subprocess
from pathlib import Path

import pytest

from harness.cores import LOAD, SEGMENT, read
from harness.native import tool
from harness.program import wait_until
from harness.reports import threads, unknot
from harness.settings import UNKNOT, environment, unavailable

PACKERS = ["gzip", "zstd", "lz4", "xz"]
MIB = 1 << 20
TRACEBACK = b'Traceback (most recent call last):\n  File "train.py", line 8, in step\nValueError: shape\n'


def packed(packer, content):
    return tool(packer, "-1", "-c", input=content)


def story(report):
    return threads(report), report["findings"], report["warnings"]


@pytest.fixture(scope="module")
def packed_cores(chain):
    return {packer: packed(packer, chain.core.read_bytes()) for packer in PACKERS}


@pytest.mark.parametrize("packer", PACKERS)
def test_a_compressed_core_from_a_file_or_a_pipe(chain, packed_cores, packer, tmp_path):
    (tmp_path / "any name").write_bytes(packed_cores[packer])
    assert story(read(tmp_path / "any name", env={"TMPDIR": str(tmp_path)})) == story(chain.report)
    assert story(read("-", input=packed_cores[packer])) == story(chain.report)
    assert os.listdir(tmp_path) == ["any name"]


@pytest.mark.parametrize("packer", PACKERS)
def test_reports_and_logs_in_several_parts_with_padding(chain, packer):
    saved = unknot("--json", chain.core, encoding=None).stdout
    parts = packed(packer, saved[:1000]) + packed(packer, saved[1000:]) + bytes(512)
    assert story(read("-", input=parts)) == story(chain.report)
    assert story(read("-", input=packed(packer, TRACEBACK))) == story(read("-", input=TRACEBACK))


def test_a_core_that_was_compressed_twice(chain, packed_cores):
    assert story(read("-", input=packed("gzip", packed_cores["zstd"]))) == story(chain.report)


@pytest.mark.parametrize("packer", PACKERS)
def test_cut_or_damaged_data_gives_what_was_unpacked(chain, packed_cores, packer):
    whole = packed_cores[packer]
    cut = read("-", input=whole[: len(whole) * 9 // 10])
    assert f"the {packer} data of standard input is cut short" in cut["warnings"][0]
    assert [each["tid"] for each in threads(cut)] == [each["tid"] for each in threads(chain.report)]
    damaged = read("-", input=whole[:-2] + bytes(byte ^ 0xFF for byte in whole[-2:]))
    assert "is damaged" in damaged["warnings"][0]
    assert len(threads(damaged)) == len(threads(chain.report))
    refusal = unknot("-", input=whole[:12], encoding=None)
    assert refusal.returncode == 1 and b"is cut short" in refusal.stderr


@pytest.mark.parametrize("packer", ["gzip", "zstd", "xz"])
def test_a_short_log_that_lacks_its_last_bytes_keeps_its_traceback(packer):
    report = read("-", input=packed(packer, TRACEBACK)[:-3])
    assert "is cut short" in report["warnings"][0]
    assert threads(report) == threads(read("-", input=TRACEBACK))


def test_the_largest_zstd_window():
    widest = tool("zstd", "--long=31", "-c", input=TRACEBACK)
    assert story(read("-", input=widest)) == story(read("-", input=TRACEBACK))


def test_a_bomb_meets_a_limit(chain):
    zeroes = packed("zstd", bytes(64 * MIB))
    endless = zeroes * 16 * 1024  # A TiB.
    result = unknot("-", input=endless, encoding=None)
    assert result.returncode == 1 and b"over the limit of 1 GiB" in result.stderr

    core = chain.core.read_bytes()
    assert story(read("-", input=packed("zstd", core) + endless)) == story(chain.report)

    huge = (
        core[:64]
        + SEGMENT.pack(LOAD, 6, 4096, 1 << 40, 0, 1 << 40, 1 << 40, 1)
        + core[64 + SEGMENT.size : MIB]
    )
    assert struct.unpack_from("<Q", core, 32) == (64,)
    result = unknot("-", input=packed("zstd", huge) + endless, encoding=None)
    assert result.returncode == 1 and b"over the limit of 512 GiB" in result.stderr


def test_the_copy_has_holes_and_no_name_and_dies_with_unknot(tmp_path):
    def copies():
        return [
            each
            for each in Path(f"/proc/{reader.pid}/fd").iterdir()
            if str(tmp_path) in os.path.realpath(each)
        ]

    with subprocess.Popen(
        [UNKNOT, "-"], stdin=subprocess.PIPE, env=environment(TMPDIR=str(tmp_path))
    ) as reader:
        reader.stdin.write(bytes(32 * MIB) + b"x" * MIB)
        reader.stdin.flush()
        (copy,) = wait_until(copies, "there is a copy")
        wait_until(lambda: copy.stat().st_size > 32 * MIB, "the copy has grown")
        assert copy.stat().st_blocks * 512 <= 2 * MIB
        reader.kill()
    assert not os.listdir(tmp_path)


def test_a_full_disk_names_the_remedy(packed_cores, tmp_path):
    small_disk = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=64k small "$TMPDIR" && exec "$@"',
        "sh",
    ]
    if subprocess.run([*small_disk, "true"], env=environment(TMPDIR=str(tmp_path))).returncode != 0:
        unavailable("mount namespaces")
    for launcher, cause in (
        (small_disk, b"No space left"),
        (["prlimit", "--fsize=65536"], b"File too large"),
    ):
        options = {"input": packed_cores["zstd"], "encoding": None, "env": {"TMPDIR": str(tmp_path)}}
        result = unknot("-", launcher=launcher, **options)
        assert result.returncode == 1 and cause in result.stderr and b"Set TMPDIR" in result.stderr


def test_progress_is_shown_on_a_terminal_only(chain, tmp_path):
    (tmp_path / "core.zst").write_bytes(packed("zstd", chain.core.read_bytes() + bytes(12 * MIB)))
    assert not unknot(tmp_path / "core.zst").stderr
    ours, theirs = pty.openpty()
    unknot(tmp_path / "core.zst", capture_output=False, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    assert shown.startswith(b"\rUnpacking: 16 MiB (") and shown.endswith(b"\r\x1b[K")
