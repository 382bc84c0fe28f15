"""Starts a script of fixtures/job/ on real PyTorch, in a network namespace of its own."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

from harness.program import Program, descendants, wait_until
from harness.reports import unknot
from harness.settings import FIXTURES, unavailable

DDP = FIXTURES / "job/ddp.py"
QUICKLY = ("--samples", "3", "--interval", "0.1")


def own_network():
    """The words before a command. torchrun's store listens on every interface, whatever it is told."""
    unshare = ["unshare", "--net"] + ["--map-root-user"] * (os.geteuid() != 0)
    ip = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not ip or subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        unavailable("a network namespace")
    return [*unshare, "sh", "-c", f'{ip} link set lo up && exec "$@"', "sh"]


def launch_command(python, launcher, ranks, scene, script=DDP):
    if launcher == "torchrun":
        # On Python 3.11, PyTorch 1.13 (Debian's) cannot parse "0", the default of these two options.
        # Redirecting only a rank that does not exist means the same.
        redirect_nothing = [f"--redirects={ranks}:1", f"--tee={ranks}:1"]
        torchrun = [python, "-m", "torch.distributed.run", f"--nproc_per_node={ranks}", *redirect_nothing]
        return [*torchrun, script, scene]
    if launcher == "mpirun":
        mpirun = shutil.which("mpirun") or unavailable("mpirun")
        return [mpirun, "--allow-run-as-root", "--oversubscribe", "-n", ranks, python, script, scene]
    return [python, script, scene, f"--{launcher}", ranks]


class Job(Program):
    """`launcher` is torchrun, mpirun, spawn or fork. `ranks` has each rank's process id."""

    def __init__(self, interpreter, scene, ranks=2, launcher="fork", env=None, script=DDP):
        self._start(launch_command(interpreter.path, launcher, ranks, scene, script), ranks, env)

    def _start(self, command, ranks, env):
        # Open MPI would look for ssh, which one host does not need.
        env = {"GLOO_SOCKET_IFNAME": "lo", "OMPI_MCA_plm_rsh_agent": "false", **(env or {})}
        super().__init__(*own_network(), *command, env=env, ready=False)
        try:
            accounts = sorted((self.next_account() for _ in range(ranks)), key=lambda each: each["rank"])
        except BaseException:
            self.close()
            raise
        self.ranks = [account["pid"] for account in accounts]

    def report(self, *options, pid=None):
        result = unknot("job", pid or self.pid, "--json", *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def settled_report(self, *options):
        """Once the ranks have come to rest: no later look finds other counters, places or waits."""
        states = []

        def at_rest():
            report = self.report(*QUICKLY, *options)
            still = [
                each
                for each in report["processes"]
                if not any(s.get("works_ended") for s in each.get("samples", []))
            ]
            groups = [group for process in still for group in process.get("process_groups", [])]
            counters = [
                [group.get(name) for name in ("enqueued", "completed", "operations")] for group in groups
            ]
            states.append((counters, [(each["kind"], each["threads"]) for each in report["findings"]]))
            return (
                states[-2:] == [states[-1]] * 2 and states[-1][1][0][0] not in ("busy", "blocked") and report
            )

        return wait_until(at_rest, "the job hangs")

    def close(self):
        # torchrun and mpirun give their ranks sessions of their own.
        for pid in descendants(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        super().close()
