"""A model of an NCCL job with tensor, data, pipeline and expert groups, and the dumps that it would leave.

Each host issues a whole step ahead. Each device runs its works in order, and a work ends once it is the
oldest on all its members.
"""

import json
import pickle
from collections import Counter
from dataclasses import dataclass, field

FAULTY_STEP = 1


@dataclass(frozen=True)
class Mesh:
    tensor: int = 4
    data: int = 2
    pipeline: int = 2

    @property
    def size(self):
        return self.tensor * self.data * self.pipeline

    def groups(self, rank):
        """The name and the members of the rank's group of each kind. Names count up, as in PyTorch."""
        stage = self.tensor * self.data
        start = rank - rank % stage
        members = {
            "default_pg": range(self.size),
            "TENSOR": range(rank - rank % self.tensor, rank - rank % self.tensor + self.tensor),
            "DATA": range(start + rank % self.tensor, start + stage, self.tensor),
            "PIPELINE": range(rank % stage, self.size, stage),
            "EXPERT": range(start, start + stage),
        }
        return {
            kind: (str(index * self.size + ranks[0]), ranks)
            for index, (kind, ranks) in enumerate(members.items())
        }


@dataclass
class Rank:
    number: int
    groups: dict
    entries: list = field(default_factory=list)
    done: int = 0  # How many its device has finished.
    seen: int | None = None  # How many its watchdog saw finish before it died.
    counts: Counter = field(default_factory=Counter)

    def issue(self, kind, operation, elements, function, peer=None):
        name, members = self.groups[kind]
        self.counts[kind, peer is not None] += 1
        place = members.index(self.number)
        arrow = {"send": f" {place}->{peer}", "recv": f" {place}<-{peer}"}.get(operation, "")
        self.entries.append(
            {
                "record_id": len(self.entries),
                "pg_id": list(self.groups).index(kind),
                "process_group": (name, kind),
                "collective_seq_id": self.counts[kind, False],
                "p2p_seq_id": self.counts[kind, True],
                "op_id": self.counts[kind, False] + self.counts[kind, True],
                "is_p2p": peer is not None,
                "profiling_name": f"nccl:{operation}{arrow}",
                "time_created_ns": 1_700_000_000 * 10**9 + len(self.entries),
                "time_discovered_started_ns": None,
                "time_discovered_completed_ns": None,
                "input_sizes": [[elements, 2]],
                "input_dtypes": ["Float"],
                "output_sizes": [[elements, 2]],
                "output_dtypes": ["Float"],
                "timeout_ms": 600_000,
                "thread_id": "1",
                "thread_name": "python",
                "frames": [
                    {"name": operation, "filename": "/lib/torch/distributed/distributed_c10d.py", "line": 1},
                    {"name": function, "filename": "/job/train.py", "line": len(function)},
                ],
            }
        )

    def issue_step(self, skips=False, resizes=False, swaps=False):
        stages = self.groups["PIPELINE"][1]
        stage = stages.index(self.number)
        if stage > 0:
            self.issue("PIPELINE", "recv", 64, "receive_activations", stage - 1)
        if not skips:
            self.issue("TENSOR", "broadcast", 8, "share_batch")
        layers = [
            ("TENSOR", "all_reduce", 33 if resizes else 32, "attention"),
            ("EXPERT", "all_to_all", 100 + self.number, "route_tokens"),
        ]
        for layer in reversed(layers) if swaps else layers:
            self.issue(*layer)
        self.issue("TENSOR", "_all_gather_base", 16, "gather_logits")
        if stage + 1 < len(stages):
            self.issue("PIPELINE", "send", 64, "send_activations", stage + 1)
        self.issue("DATA", "all_reduce", 1000, "average_gradients")
        self.issue("default_pg", "all_reduce", 1, "average_loss")

    def oldest(self):
        """What its device waits in, in a form that is equal on all members, and those members."""
        if self.done == len(self.entries):
            return None
        entry = self.entries[self.done]
        name, kind = entry["process_group"]
        members = self.groups[kind][1]
        operation, _, ends = entry["profiling_name"].partition(" ")
        if ends:
            pair = sorted(members[int(end)] for end in ends.replace("<-", "->").split("->"))
            return name, tuple(pair)
        sizes = None if "all_to_all" in operation else entry["input_sizes"][0][0]
        return (name, entry["collective_seq_id"], operation, sizes), members

    def dump(self, only_unfinished=False):
        done = self.done if self.seen is None else self.seen
        status = {}
        entries = []
        for index, entry in enumerate(self.entries):
            counts = status.setdefault(str(entry["pg_id"]), {"last_completed_collective": -1})
            number = entry["p2p_seq_id" if entry["is_p2p"] else "collective_seq_id"]
            counts["last_enqueued_collective"] = number
            if index < done:
                counts["last_completed_collective"] = number
            if index >= done or not only_unfinished:
                state = "completed" if index < done else "scheduled"
                entries.append({**entry, "state": state, "retired": index < done})
        config = {
            name: {"name": name, "desc": kind, "ranks": str(list(members))}
            for index, (kind, (name, members)) in enumerate(self.groups.items())
            if str(index) in status
        }
        return {"version": "2.9", "pg_config": config, "pg_status": status, "entries": entries}


def run_devices(ranks, cut):
    while True:
        waiting = Counter(filter(None, (rank.oldest() for rank in ranks)))
        ready = [members for (_, members), count in waiting.items() if count == len(members)]
        ready = [members for members in ready if not cut & set(members)]
        if not ready:
            return
        for members in ready:
            for member in members:
                ranks[member].done += 1


def run(mesh, steps=4, late=(), dead=(), cut=(), skips=(), resizes=(), swaps=()):
    """The ranks, once the job has ended or hangs. Each fault is a set of ranks.

    late: the host stops. dead: the device fails after a step, of which the watchdog has seen no end.
    cut: no work of the rank ends any more. The rest change the calls of one step.
    """
    ranks = [Rank(number, mesh.groups(number)) for number in range(mesh.size)]
    for step in range(steps):
        for rank in ranks:
            if step == FAULTY_STEP and rank.number in dead:
                rank.seen = rank.done
            stops = step >= FAULTY_STEP and rank.number in late or step > FAULTY_STEP and rank.number in dead
            if not stops and rank.done == len(rank.entries):
                rank.issue_step(
                    *(step == FAULTY_STEP and rank.number in each for each in (skips, resizes, swaps))
                )
        run_devices(ranks, set(cut) if step >= FAULTY_STEP else set())
    return ranks


def as_json(dump):
    """PyTorch's JSON has no frames, and has its counters as strings."""
    entries = [{key: value for key, value in entry.items() if key != "frames"} for entry in dump["entries"]]
    status = {key: {name: str(n) for name, n in counts.items()} for key, counts in dump["pg_status"].items()}
    return json.dumps({**dump, "entries": entries, "pg_status": status}, sort_keys=True)


def write(ranks, folder, form="pickle", only_unfinished=False):
    for rank in ranks:
        dump = rank.dump(only_unfinished)
        data = as_json(dump).encode() if form == "json" else pickle.dumps(dump, 2)
        (folder / f"trace_{rank.number}").write_bytes(data)
    return folder
