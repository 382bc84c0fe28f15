"""Hosts on which the program is missing or cannot start, and `--bring`. Each is a namespace with one rank."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.reports import unknot
from harness.settings import FIXTURES, UNKNOT, unavailable

# The host's name says what is special there. `unknot job` sees only this namespace's processes.
HOST = f"""#!/bin/bash
[ $$ = 1 ] || exec unshare --pid --mount-proc --kill-child "$0" "$@"
host=$1; shift
export PATH=$PWD/bin:/usr/bin:/bin TMPDIR=$PWD/scratch
if [[ $* == *job* ]]; then
  rm -f ready-0
  RANK=0 WORLD_SIZE=1 python3 {FIXTURES}/remote/rank.py &
  until [ -e ready-0 ]; do sleep 0.02; done
fi
case $host in
  bash) bash -c "$*" ;;
  dash) dash -c "$*" ;;
  deaf) "$@" </dev/null ;;
  cut) head -c 100000 | "$@" ;;
  noexec) mount -t tmpfs -o noexec none scratch && "$@" ;;
  full) mount -t tmpfs -o size=64k none scratch && "$@" ;;
  *) "$@" ;;
esac
"""
ELF_MACHINE, SPARC = 18, 43


@pytest.fixture
def ask(tmp_path):
    if subprocess.run(["unshare", "--pid", "--mount-proc", "--fork", "true"], capture_output=True).returncode:
        unavailable("a PID namespace")
    for name in "bin", "scratch":
        (tmp_path / name).mkdir()
    (tmp_path / "host").write_text(HOST)
    (tmp_path / "host").chmod(0o755)

    def run(host, *options, program=tmp_path / "bin/unknot"):
        words = ["--hosts", host, "--via", "./host", "--remote-unknot", program, *options]
        result = unknot("job", "--json", "--samples=1", *words, cwd=tmp_path)
        assert not os.listdir(tmp_path / "scratch")
        return result

    return run


def install(folder, damage):
    """A real program, changed so that this machine's kernel or loader refuses it."""
    whole = Path("/usr/bin/true").read_bytes()
    changed = {
        "glibc": whole.replace(b"GLIBC_2.34", b"GLIBC_2.99"),
        "library": whole.replace(b"libc.so.6", b"libc.so.9"),
        "loader": whole.replace(b"/ld-linux", b"/no-linux"),
        "processor": whole[:ELF_MACHINE] + bytes([SPARC]) + whole[ELF_MACHINE + 1 :],
        "mode": whole,
    }[damage]
    (folder / "bin/unknot").write_bytes(changed)
    (folder / "bin/unknot").chmod(0o644 if damage == "mode" else 0o755)


def ranks(result):
    assert result.returncode == 0, result.stderr
    return [(each["host"], each["rank"]) for each in json.loads(result.stdout)["processes"]]


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("glibc", "`GLIBC_2.99' not found"),
        ("library", "built for a newer system"),
        ("loader", "that host's C library"),
        ("processor", "that host's processor"),
        ("mode", "noexec"),
    ],
)
def test_a_program_that_cannot_start_is_not_called_missing(ask, tmp_path, shell, damage, words):
    install(tmp_path, damage)
    said = ask(shell).stderr
    assert "unknot is there, but cannot start" in said and words in said and "it is missing" not in said, said


@pytest.mark.parametrize("name", ["unknot", "/opt/absent/unknot"])
def test_a_missing_program_is_called_missing(ask, name):
    said = ask("dash", program=name).stderr
    assert "it is missing" in said and "--bring" in said and "cannot start" not in said


def test_the_loaders_complaint_is_not_taken_for_unknots_own(ask, tmp_path):
    install(tmp_path, "glibc")
    assert "unknot is there, but cannot start" in ask("bash", program="unknot").stderr


@pytest.mark.parametrize("host", ["bash", "dash", "direct", "noexec"])
def test_the_program_is_brought(ask, host):
    assert ranks(ask(host, "--bring")) == [(host, 0)]


def test_it_is_brought_in_place_of_one_that_cannot_start(ask, tmp_path):
    install(tmp_path, "glibc")
    assert ranks(ask("bash", "--bring")) == [("bash", 0)]


def test_it_is_not_brought_where_it_is_installed(ask):
    assert ranks(ask("deaf", "--bring", program=UNKNOT)) == [("deaf", 0)]


@pytest.mark.parametrize(
    ("host", "words"),
    [("deaf", "kubectl or docker -i"), ("cut", "did not arrive whole"), ("full", "Make room")],
)
def test_a_transfer_that_fails_says_why(ask, host, words):
    result = ask(host, "--bring")
    assert result.returncode == 1 and words in result.stderr, result.stderr
