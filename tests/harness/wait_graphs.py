"""Random graphs of who waits for whom, and their deadlocks. graph_programs.py writes their programs."""

import random
from dataclasses import dataclass, field

THREAD_LOCKS = ["with_lock", "acquire_lock", "with_rlock", "acquire_rlock"]
TASK_LOCKS = ["with_async_lock", "acquire_async_lock"]
CHANNELS = ["pipe", "unix_socket", "tcp_socket"]
# These wait for a list, which may also hold an actor that only sleeps.
ALL_OF, ANY_OF = ["wait_all", "gather"], ["wait_any"]
UNTIMED = ["pipe", "waitpid"]


def ways_to_wait(waiter, target):
    """The kinds of actor are main (thread), thread, job (in a thread pool of its own), task and process."""
    if waiter == "task":
        return {
            "task": [*TASK_LOCKS, *TASK_LOCKS, "await", "gather", "wait_all", "wait_any"],
            "job": ["await", "run_in_executor"],
        }.get(target, [])
    if waiter == "process":
        return CHANNELS * (target != "task")
    return {
        "main": THREAD_LOCKS,
        "thread": [*THREAD_LOCKS, "join", "join"],
        "job": [*THREAD_LOCKS, "result", "submit", "wait_all", "wait_any"],
        "task": ["result"],
        "process": [*CHANNELS, "waitpid"],
    }[target]


@dataclass(eq=False)
class Actor:
    """It keeps what others wait for until its own wait is over. Without targets it sleeps."""

    number: int
    kind: str
    way: str = "sleep"
    targets: list = field(default_factory=list)
    timed: bool = False


class Graph:
    """Rings of actors, each closed or broken, and bystanders that queue behind them."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.actors = []
        # Any free thread may write to its process's pipes, so a graph with processes has one ring and no
        # free thread besides. Otherwise the deadlock would be real, but could not be known.
        self.across_processes = self.chance.random() < 0.3
        if self.across_processes:
            self.kinds = self.chance.choice([["process"], ["process", "process", "thread", "job"]])
        else:
            self.kinds = self.chance.choice([["thread", "job"], ["task"], ["thread", "job", "task", "task"]])
        for _ in range(1 if self.across_processes else self.chance.choice([1, 1, 2])):
            self._add_ring(closed=self.chance.random() < 0.5)
        for _ in range(self.chance.randint(0, 3)):
            self._add_bystander(self.chance.choice(self.kinds))
        if not self.of_kind("main"):
            self._add_bystander("main")

    def of_kind(self, *kinds):
        return [actor for actor in self.actors if actor.kind in kinds]

    def _add(self, kind):
        self.actors.append(Actor(len(self.actors), kind))
        return self.actors[-1]

    def _ring_kinds(self):
        choices = self.kinds + ["main"] * (not self.of_kind("main"))
        while True:
            kinds = self.chance.choices(choices, k=self.chance.randint(2, 5))
            can_wait = all(ways_to_wait(kinds[place - 1], kind) for place, kind in enumerate(kinds))
            if can_wait and kinds.count("main") <= 1 and ("process" in kinds) == self.across_processes:
                return kinds

    def _connect(self, waiter, target):
        waiter.way = self.chance.choice(ways_to_wait(waiter.kind, target.kind))
        waiter.targets = [target]
        if waiter.way == "waitpid" and sum(each.way == "waitpid" for each in self.waiters_for(target)) > 1:
            waiter.way = "pipe"
        if waiter.way in ALL_OF and not self.across_processes:
            waiter.targets.append(self._add(target.kind))

    def _add_ring(self, closed):
        ring = [self._add(kind) for kind in self._ring_kinds()]
        for place, target in enumerate(ring):
            self._connect(ring[place - 1], target)
        if closed:
            return
        breaker = self.chance.choice([each for each in ring if each.way in ANY_OF] or ring)
        if breaker.way in ANY_OF:
            breaker.targets.append(self._add(breaker.targets[0].kind))
        elif breaker.way not in UNTIMED and self.chance.random() < 0.6:
            breaker.timed = True
        else:
            breaker.way, breaker.targets = "sleep", []

    def _add_bystander(self, kind):
        if targets := [each for each in self.actors if ways_to_wait(kind, each.kind)]:
            self._connect(self._add(kind), self.chance.choice(targets))

    def waiters_for(self, target):
        return [actor for actor in self.actors if target in actor.targets]

    def stuck(self):
        """The actors that never finish."""
        left = set(self.actors)

        def can_finish(actor):
            finished = [target not in left for target in actor.targets]
            return actor.timed or (any(finished) if actor.way in ANY_OF else all(finished))

        while finishing := set(filter(can_finish, left)):
            left -= finishing
        return left

    def awaited_by(self, *waiters):
        """The stuck actors that these wait for, directly or not."""
        stuck, reached = self.stuck(), set()
        while more := {target for each in {*waiters, *reached} for target in each.targets} & stuck - reached:
            reached |= more
        return frozenset(reached)

    def cycles(self):
        """Each is a set of stuck actors that lead back to themselves."""
        return {self.awaited_by(actor) for actor in self.stuck() if actor in self.awaited_by(actor)}

    def knot_around(self, cycle):
        """From outside, a process that reads from the first one waits for any of its threads. That puts them
        all on a cycle, with whatever they wait for."""
        threads = self.of_kind("main", "thread", "job")
        if self.across_processes and cycle & set(threads):
            return {*threads, *self.awaited_by(*threads)}
        return cycle
