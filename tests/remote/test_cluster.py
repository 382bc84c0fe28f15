"""`unknot job --hosts` through a real sshd, and `--slurm` through a real Slurm."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from harness import matrix
from harness.cluster import Cluster
from harness.program import wait_until
from harness.settings import FIXTURES, TIMEOUT, UNKNOT

LIGHT_RANK = ["/usr/bin/python3", FIXTURES / "remote/rank.py"]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(3) as running:
        running.start_sshd()
        running.start_slurm()
        yield running


def job(cluster, *options, **variables):
    command = [*cluster.login.enter, UNKNOT, "job", *map(str, options)]
    env = cluster.login.environment(**variables)
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=env)


def report_of(cluster, *options, **variables):
    result = job(cluster, "--json", "--samples", 1, "--timeout", TIMEOUT / 2, *options, **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def hosts_by_rank(report):
    ranks = [(each["rank"], each["host"]) for each in report["processes"] if each["rank"] is not None]
    assert [rank for rank, _ in ranks] == sorted({rank for rank, _ in ranks})
    return dict(ranks)


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def wait_for_ranks(cluster, count):
    wait_until(lambda: len(list(cluster.folder.glob("ready-*"))) == count, "the ranks are ready")
    for path in cluster.folder.glob("ready-*"):
        path.unlink()


def runs(machine, word):
    return [pid for pid, command in machine.processes().items() if word in command]


@contextlib.contextmanager
def ended_afterwards(cluster, script):
    try:
        yield
    finally:
        for node in cluster.nodes:
            node.run("kill", "-KILL", *runs(node, script), check=False)
            wait_until(lambda node=node: not runs(node, script), "the ranks have ended")


@pytest.fixture
def two_ranks_of_three(cluster):
    with ended_afterwards(cluster, "rank.py"):
        for rank, node in enumerate(cluster.nodes[:2]):
            node.start(*LIGHT_RANK, env={"RANK": str(rank), "WORLD_SIZE": "3", "MASTER_ADDR": "node01"})
        wait_for_ranks(cluster, 2)
        yield


def test_ssh_tells_a_missing_rank_from_a_host_that_does_not_answer(cluster, two_ranks_of_three):
    answered = report_of(cluster, "--hosts", "node01,root@10.77.0.2,node03")
    assert hosts_by_rank(answered) == {0: "node01", 1: "root@10.77.0.2"}
    assert "missing-rank" in kinds(answered) and "node03: no job runs there" in answered["warnings"]

    silent = report_of(cluster, "--hosts", "node[01-02,90-93],login,nowhere,nobody@node03")
    assert hosts_by_rank(silent) == {0: "node01", 1: "node02"} and "missing-rank" not in kinds(silent)
    warnings = "\n".join(silent["warnings"])
    assert "login,node[90-93]" not in warnings and "node[90-93] did not answer" in warnings
    assert all(words in warnings for words in ["Connection refused", "Check the name", "ssh-add"])


def test_ssh_as_any_other_launcher(cluster, two_ranks_of_three):
    program = cluster.folder / "it's unknot"
    program.symlink_to(UNKNOT)
    for via in ([], ["--via", "ssh -o BatchMode=yes"]):
        assert hosts_by_rank(report_of(cluster, "--hosts=node02", "--remote-unknot", program, *via)) == {
            1: "node02"
        }
    absent = job(cluster, "--hosts=node[01-02]", "--remote-unknot=/opt/unknot")
    assert absent.returncode == 1 and "node[01-02] did not answer: cannot run /opt/unknot" in absent.stderr


def test_ssh_brings_the_program_and_leaves_nothing(cluster, two_ranks_of_three):
    for via in ([], ["--via", "ssh -o BatchMode=yes"]):
        report = report_of(cluster, "--hosts=node[01-02]", "--remote-unknot=/opt/unknot", "--bring", *via)
        assert hosts_by_rank(report) == {0: "node01", 1: "node02"}
    assert not list(Path("/tmp").glob(".unknot-*")) and not runs(cluster.nodes[0], "job --json")


def test_a_frozen_sshd_costs_a_timeout(cluster, two_ranks_of_three):
    cluster.nodes[1].signal_server("sshd", "STOP")
    try:
        results = (
            job(cluster, "--json", "--samples=1", "--hosts=node[01-02]", "--timeout", each)
            for each in (3, 30, 200)
        )
        result = next(each for each in results if each.returncode == 0)
    finally:
        cluster.nodes[1].signal_server("sshd", "CONT")
    assert hosts_by_rank(json.loads(result.stdout)) == {0: "node01"}
    assert "node02 did not answer" in result.stderr and "timed out" in result.stderr


def test_the_straggler_of_real_training_on_two_hosts(cluster):
    variables = {"WORLD_SIZE": "2", "MASTER_ADDR": "node01", "GLOO_SOCKET_IFNAME": "eth0"}
    with ended_afterwards(cluster, "ddp.py"), (cluster.folder / "log").open("a") as log:
        for rank, node in enumerate(cluster.nodes[:2]):
            command = [matrix.DEBIAN.path, FIXTURES / "job/ddp.py", "file"]
            node.start(*command, env={"RANK": str(rank), **variables}, stdout=log)
        wait_until(lambda: (cluster.folder / "log").read_text().count("READY") == 2, "the training hangs")
        result = job(cluster, "--json", "--hosts", "node[01-02]", "--timeout", TIMEOUT)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert hosts_by_rank(report) == {0: "node01", 1: "node02"}
    finding = report["findings"][0]
    assert (finding["kind"], finding["ranks"]) == ("straggler", [1])
    assert finding["summary"].startswith("rank 1 on node02 ") and "shard-" in finding["summary"]


def test_srun_leads_to_its_tasks_which_are_not_its_children(cluster):
    node = cluster.nodes[0]
    srun = node.start("srun", "--nodelist=node01", "--ntasks=2", *LIGHT_RANK)
    try:
        wait_for_ranks(cluster, 2)
        report = json.loads(node.run(UNKNOT, "job", min(runs(node, "srun")), "--json", "--samples=1"))
    finally:
        node.run("scancel", "--me")
        srun.wait(TIMEOUT)
    assert list(hosts_by_rank(report)) == [0, 1]


@pytest.fixture(scope="module")
def slurm_job(cluster):
    """A task of an array, so its id is not its name. It has all the CPUs and memory of its nodes."""
    step = " ".join(map(str, ["srun", *LIGHT_RANK]))
    options = [
        "--parsable",
        "--array=4-5%1",
        "--nodes=3",
        "--ntasks=6",
        "--exclusive",
        "--mem=0",
        "--no-kill",
    ]
    array = cluster.login.run("sbatch", *options, f"--wrap={step}").strip()
    wait_for_ranks(cluster, 6)
    return f"{array}_4"


ALL_RANKS = {rank: f"node0{rank // 2 + 1}" for rank in range(6)}


def test_slurm_from_a_login_node(cluster, slurm_job):
    # As in a shell inside another allocation.
    report = report_of(
        cluster, "--slurm", slurm_job, SLURM_JOB_ID="99", SLURM_CPUS_PER_TASK="64", SLURM_LABELIO="1"
    )
    assert hosts_by_rank(report) == ALL_RANKS
    assert report["hosts"] == [{"name": node.name} for node in cluster.nodes]
    assert "missing-rank" not in kinds(report)
    assert hosts_by_rank(report_of(cluster, "--slurm", slurm_job, "--via", "ssh")) == ALL_RANKS
    assert hosts_by_rank(report_of(cluster, "--slurm", slurm_job, "--hosts", "node02")) == {
        2: "node02",
        3: "node02",
    }


def test_srun_brings_the_program(cluster, slurm_job):
    report = report_of(cluster, "--slurm", slurm_job, "--remote-unknot=/opt/unknot", "--bring")
    assert hosts_by_rank(report) == ALL_RANKS


def test_slurm_says_what_is_wrong_with_an_id(cluster, slurm_job):
    for name, phrase in [("4242", "Slurm knows no job 4242"), (slurm_job.replace("_4", "_5"), "PENDING")]:
        result = job(cluster, "--slurm", name)
        assert result.returncode == 1 and phrase in result.stderr
    result = job(cluster, "--slurm", slurm_job, "--remote-unknot=/opt/unknot")
    assert "node[01-03] did not answer: cannot run /opt/unknot" in result.stderr


def test_a_step_that_times_out_is_ended_on_its_node(cluster, slurm_job):
    result = job(cluster, "--slurm", slurm_job, "--samples=1000", "--interval=1", "--timeout=3")
    assert result.returncode == 1 and "time" in result.stderr
    wait_until(lambda: not any(runs(node, "job --json") for node in cluster.nodes), "the steps have ended")
    assert [len(runs(node, "python3")) >= 2 for node in cluster.nodes] == [True] * 3


def test_a_dead_node_does_not_block_the_others(cluster, slurm_job):
    cluster.nodes[1].signal_server("slurmd", "STOP")
    results = (
        job(cluster, "--json", "--samples=1", "--slurm", slurm_job, "--timeout", each)
        for each in (4, 30, 200)
    )
    result = next(each for each in results if each.stdout.count('"failure"') == 1)
    report = json.loads(result.stdout)
    assert list(hosts_by_rank(report)) == [0, 1, 4, 5] and "missing-rank" not in kinds(report)
    assert "node02 did not answer" in result.stderr and not runs(cluster.login, "srun")
    assert cluster.login.run("squeue", "-h", "-j", slurm_job, "-o", "%T") == "RUNNING\n"
