"""A small cluster with Debian's real sshd, Slurm and munge.

Each machine has its own network, processes, name, /etc and /run. The network leads nowhere else.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.program import wait_until
from harness.settings import MATRIX, TIMEOUT, environment, unavailable

SERVERS = MATRIX / "servers"
NAMESPACES = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# The first process of a machine. When its input closes, it ends, and the kernel ends all the others.
BOOT = """set -e
mount -t overlay overlay -o "lowerdir=$1/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$2/etc:/etc" /etc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd /run/munge
hostname "$3"
ip link set lo up
echo READY
read -r _
"""

SSHD_CONFIG = """HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
StrictModes no
PasswordAuthentication no
Banner /etc/banner
"""
SSH_CONFIG = """IdentityFile {folder}/key
KexAlgorithms curve25519-sha256
UpdateHostKeys no
"""
SLURM_CONF = """ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MessageTimeout=60
NodeName={nodes} CPUs=2 RealMemory=1000
PartitionName=all Nodes=ALL Default=YES
"""


class Machine:
    def __init__(self, name, address, folder):
        self.name, self.address, self.folder = name, address, folder
        self._started = []
        command = ["unshare", *NAMESPACES, "bash", "-c", BOOT, "boot", SERVERS, folder, name]
        self._boot = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": PATH}
        )
        self.is_up = self._boot.stdout.readline() == b"READY\n"
        self.pid = self._boot.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", f"--wd={folder}"]
        self.enter.append(f"--pid=/proc/{self.pid}/ns/pid_for_children")

    def environment(self, **extra):
        return environment(PATH=PATH, HOME=str(self.folder), **extra)

    def run(self, *command, check=True):
        words = [*self.enter, *map(str, command)]
        result = subprocess.run(
            words, capture_output=True, text=True, timeout=TIMEOUT, env=self.environment()
        )
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout

    def start(self, *command, env=None, **options):
        words = [*self.enter, *map(str, command)]
        self._started.append(subprocess.Popen(words, env=self.environment(**(env or {})), **options))
        return self._started[-1]

    def processes(self):
        """Each living process's id here, and its command line."""
        rows = [
            line.split(None, 2) for line in self.run("ps", "-eww", "-o", "pid=,state=,args=").splitlines()
        ]
        return {int(pid): command for pid, state, command in rows if state != "Z"}

    def signal_server(self, name, signal):
        self.run("kill", f"-{signal}", self.run("cat", f"/run/{name}.pid").strip())

    def close(self):
        self._boot.stdin.close()
        for process in [*self._started, self._boot]:
            process.wait(TIMEOUT)
        self._boot.stdout.close()


class Cluster(contextlib.ExitStack):
    """A context manager: `login`, and `nodes` from node01 on. node90 and up have addresses but no machine."""

    def __init__(self, size):
        super().__init__()
        if os.geteuid() != 0:
            unavailable("root, which sshd and Slurm need")
        if not (SERVERS / ".installed").exists():
            unavailable("sshd and Slurm (scripts/servers unpacks them)")
        with contextlib.ExitStack() as partial:
            self.folder = Path(tempfile.mkdtemp(prefix="unknot-test-"))
            partial.callback(shutil.rmtree, self.folder)
            addresses = {f"node{number:02}": f"10.77.0.{number}" for number in range(1, size + 1)}
            addresses["login"] = "10.77.0.200"
            self._configure(addresses)
            machines = []
            for name, address in addresses.items():
                machines.append(Machine(name, address, self.folder))
                partial.callback(machines[-1].close)
                if not machines[-1].is_up:
                    unavailable("namespaces with overlay mounts")
            *self.nodes, self.login = machines
            self._connect()
            self.push(partial.pop_all())

    def _configure(self, addresses):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key"], check=True)
        absent = {f"node{number}": f"10.77.0.{number}" for number in range(90, 100)}
        hosts = {"localhost": "127.0.0.1", **addresses, **absent}
        nodes = ",".join(name for name in addresses if name != "login")
        files = {
            "hosts": "".join(f"{address} {name}\n" for name, address in hosts.items()),
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
            "passwd": f"root:*:0:0::{self.folder}:/bin/sh\nsshd:*:100:65534::/run/sshd:/bin/false\n",
            "banner": "Authorised users only.\n",
            "ssh/sshd_config": SSHD_CONFIG.format(folder=self.folder),
            "ssh/ssh_config": SSH_CONFIG.format(folder=self.folder),
            "ssh/ssh_known_hosts": "node*,10.77.0.* " + (self.folder / "key.pub").read_text(),
            "ssh/sshrc": "printf '{ Welcome to the cluster }'\n",
            "slurm/slurm.conf": SLURM_CONF.format(folder=self.folder, nodes=nodes),
            "slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",  # For v2, slurmd would call on systemd.
        }
        for name, content in files.items():
            (self.folder / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "etc" / name).write_text(content)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        (self.folder / "munge.key").chmod(0o600)

    def _connect(self):
        def ip(machine, *commands):
            words = ["nsenter", f"--target={machine.pid}", "--net", "ip", "-batch", "-"]
            subprocess.run(words, input="\n".join(commands), text=True, check=True, env={"PATH": PATH})

        ip(self.login, "link add eth0 type bridge")
        for node in self.nodes:
            cable = f"link add {node.name} type veth peer name eth0 netns {node.pid}"
            ip(self.login, cable, f"link set {node.name} master eth0 up")
        for machine in [self.login, *self.nodes]:
            ip(machine, f"address add {machine.address}/24 dev eth0", "link set eth0 up")

    def start_sshd(self):
        for node in self.nodes:
            node.run("/usr/sbin/sshd")
            wait_until(lambda node=node: node.run("cat", "/run/sshd.pid", check=False), "sshd listens")

    def start_slurm(self):
        files = [
            f"--key-file={self.folder}/munge.key",
            "--log-file=/run/munge/log",
            "--seed-file=/run/munge/seed",
        ]
        for machine in [self.login, *self.nodes]:
            machine.run("munged", "--force", *files)
        self.login.run("slurmctld")
        wait_until(lambda: "is UP" in self.login.run("scontrol", "ping", check=False), "slurmctld answers")
        for node in self.nodes:
            node.run("slurmd")
        wait_until(lambda: self.login.run("sinfo", "-h", "-o", "%T") == "idle\n", "Slurm's nodes are idle")
