"""Where the manual's reader sits: a folder with the files that it names, a home, and a cluster's commands."""

import os
import re
import shutil
import subprocess

from harness.matrix import debuggers
from harness.package import PACKAGE
from harness.settings import BUILD, FIXTURES, TIMEOUT, environment, unavailable

# None of these reaches another machine. One host is this one, and the others are down.
STAND_INS = {
    "ssh": """
        while [ "$1" != -- ]; do shift; done; host=$2; shift 2
        [ "$host" = node01 ] && exec sh -c "$*"
        [ "$host" = login ] && why="Connection refused" || why="No route to host"
        echo "ssh: connect to host $host port 22: $why" >&2; exit 255""",
    "kubectl": """
        [ "$1" = logs ] && exec cat issue.txt
        [ "$2" = trainer-0 ] && shift 3 && exec "$@"
        echo "Error from server (NotFound): pods \\"$2\\" not found" >&2; exit 1""",
    "squeue": "echo 4711 4711 RUNNING node01",
    "srun": 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"',
    "torchrun": "exec python train.py",
    "python": f'PYTHONPATH={PACKAGE} exec /usr/bin/python3 "$@"',
    "pytest": 'exec python -m pytest -p unknot.pytest_plugin "$@"',
    "notify": "exec grep Deadlock",
}

# `unknot job` looks at every process, so it gets a PID namespace in which there is only its own job.
WITH_A_JOB = f"""
for rank in 0 1 2 3; do
  RANK=$rank WORLD_SIZE=6 LOCAL_WORLD_SIZE=4 SLURM_JOB_ID=4711 python {FIXTURES}/remote/rank.py &
  pid=$!
  until [ -e ready-$rank ] && grep -q '^State:.S' /proc/$pid/status; do sleep 0.02; done
done
"""

# `unknot watch` lasts as long as its process, which here ends once it is watched.
WITH_A_WATCHED_PROCESS = """
sleep 3600 & pid=$!
until grep -qs '(sleep) S' /proc/$pid/stat; do sleep 0.02; done
{ until grep -qs '^unknot:' /proc/[0-9]*/task/*/comm; do sleep 0.02; done; kill $pid; } &
"""


def own_processes():
    unshare = ["unshare", "--pid", "--kill-child", "--mount-proc"] + ["--map-root-user"] * (os.geteuid() != 0)
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        unavailable("a PID namespace")
    return unshare


class Desk:
    def __init__(self, folder, files, pid):
        self.folder, self.pid = folder / "desk", pid
        shutil.copytree(files, self.folder, symlinks=True)
        self.programs = folder / "bin"
        self.programs.mkdir()
        for name, script in STAND_INS.items():
            (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.programs / name).chmod(0o755)

    def shell(self, command, *, with_job=False):
        """Gives the CompletedProcess, with both streams in `stdout`."""
        env = environment(
            PATH=f"{self.programs}:{BUILD}/bin:/usr/bin:/bin",
            HOME=str(self.folder),
            XDG_CONFIG_HOME=str(self.folder / ".config"),
            COLUMNS="120",
            pid=str(self.pid),
        )
        scene = WITH_A_JOB if with_job else WITH_A_WATCHED_PROCESS * ("unknot watch" in command)
        launcher = own_processes() if scene else []
        return subprocess.run(
            [
                *launcher,
                "bash",
                "-o",
                "pipefail",
                "-ec",
                f"ulimit -Sc 0\n{scene}{command}\nexit",
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            cwd=self.folder,
            env=env,
            timeout=TIMEOUT,
        )

    def debug(self, kind, commands, **target):
        """Gives each command's output. All must succeed."""
        found = [each for each in debuggers() if each.name == kind] or unavailable(kind)
        env = {"HOME": str(self.folder)}
        if kind == "gdb":
            script = [f"python print('@@'); gdb.execute({command!r}); print('@@ok')" for command in commands]
            result = found[0].run([f"cd {self.folder}", *script], env=env, **target)
            outputs = re.findall(r"^@@\n((?:(?!@@\n).*\n)*?)@@ok$", result.stdout, re.MULTILINE)
        else:
            result = found[0].run([f"platform settings -w {self.folder}", *commands], env=env, **target)
            assert not re.search("^error: ", result.stdout + result.stderr, re.MULTILINE), result.stderr
            outputs = re.split(r"^\(lldb\) .*\n", result.stdout, flags=re.MULTILINE)[-len(commands) - 1 : -1]
        assert len(outputs) == len(commands), result.stdout + result.stderr
        return outputs
