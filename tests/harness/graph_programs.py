"""Writes the program of a wait graph. Its argument is the length of each sleep and timeout, in seconds.

Every actor first takes the locks that others will wait for, then passes a common gate, and then waits.
"""

import random
from dataclasses import dataclass

from harness.wait_graphs import CHANNELS, TASK_LOCKS, THREAD_LOCKS

MISLEADING_FUNCTIONS = """heartbeat release acquire wait join result sleep log _feed _serve _worker run select
    keep_alive notify_all get put retry poll monitor run_forever _bootstrap idle shutdown __exit__ close
    timeout debug flush tick""".split()
MISLEADING_VARIABLES = """release acquire event signal condition timer unlocked queue ready stop semaphore
    deadline logger heartbeat""".split()
MISLEADING_FILES = """my_threading.py not_asyncio/locks.py my_queue.py my_concurrent/futures/thread.py
    my_multiprocessing/pool.py heartbeat.py my_asyncio/tasks.py my_subprocess.py""".split()
MISLEADING_COMMENTS = [
    "# {}.release()",
    "# with {}:",
    "# {}.acquire(timeout=1)",
    "# while True: time.sleep(1)",
]

PRELUDE = """\
import os, socket, sys, threading, time
import concurrent.futures as futures
import fixture
SECONDS = float(sys.argv[1])
ARRIVED, GATE = threading.Semaphore(0), futures.Future()
def tcp_socket():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return socket.create_connection(listener.getsockname()), listener.accept()[0]
def pipe():
    return [open(end, mode, 0) for end, mode in zip(os.pipe(), ["rb", "wb"])]
unix_socket = socket.socketpair"""


@dataclass
class Block:
    """A compound statement's clause."""

    head: str
    body: list


class Writer:
    """The plain rendering, or with a seed one that has misleading names and another layout."""

    def __init__(self, graph, loop="asyncio", disguise=None):
        self.graph, self.loop = graph, loop
        self.disguised = disguise is not None
        self.chance = random.Random(disguise)
        self.file, self.indent = "program.py", "    "
        self.functions = {actor: f"{actor.kind}_{actor.number}_body" for actor in graph.actors}
        self.variables = {}
        if self.disguised:
            self.file = self.chance.choice(MISLEADING_FILES)
            self.indent = self.chance.choice(["\t", " ", "        "])
            names = self.chance.sample(MISLEADING_FUNCTIONS, len(graph.actors))
            self.functions = dict(zip(graph.actors, names, strict=True))

    def variable(self, role, actor):
        if (role, actor) not in self.variables:
            stem = self.chance.choice(MISLEADING_VARIABLES) if self.disguised else role
            self.variables[role, actor] = f"{stem}_{len(self.variables)}"
        return self.variables[role, actor]

    def lock_ways(self, holder):
        """It has one lock for each way in which others wait, so that bystanders may share one."""
        return sorted(
            {waiter.way for waiter in self.graph.waiters_for(holder)} & {*THREAD_LOCKS, *TASK_LOCKS}
        )

    def holding(self, way, lock, body):
        is_async = way in TASK_LOCKS
        if way.startswith("with"):
            return [Block(f"{'async ' * is_async}with {lock}", body)]
        acquire, release = f"{'await ' * is_async}{lock}.acquire()", f"{lock}.release()"
        return [acquire, Block("try", body), Block("finally", [release])]

    def task_wait(self, actor):
        target, limit = actor.targets[0], "SECONDS" if actor.timed else None
        handles = [self.variable("task", each) for each in actor.targets]
        if actor.way in TASK_LOCKS:
            lock = self.variable(actor.way, target)
            if actor.timed:
                return [f"await asyncio.wait_for({lock}.acquire(), SECONDS)", f"{lock}.release()"]
            return self.holding(actor.way, lock, ["pass"])
        if actor.way.startswith("wait_"):
            when = "FIRST_COMPLETED" if actor.way == "wait_any" else "ALL_COMPLETED"
            return [f"await asyncio.wait([{', '.join(handles)}], timeout={limit}, return_when={when!r})"]
        if actor.way == "run_in_executor":
            awaited = f"LOOP.run_in_executor({self.variable('pool', target)}, int)"
        elif target.kind == "job":
            awaited = f"asyncio.wrap_future({self.variable('future', target)})"
        else:
            awaited = f"asyncio.gather({', '.join(handles)})" if actor.way == "gather" else handles[0]
        return [
            f"await asyncio.wait_for(asyncio.shield({awaited}), SECONDS)" if limit else f"await {awaited}"
        ]

    def thread_wait(self, actor):
        target, limit = actor.targets[0], "SECONDS" * actor.timed
        if actor.way in THREAD_LOCKS:
            lock = self.variable(actor.way, target)
            if actor.timed:
                return [Block(f"if {lock}.acquire(timeout=SECONDS)", [f"{lock}.release()"])]
            return self.holding(actor.way, lock, ["pass"])
        if actor.way in CHANNELS:
            end = self.variable("reader", actor)
            read = f"{end}.read(1)" if actor.way == "pipe" else f"{end}.recv(1)"
            return [f"{end}.settimeout(SECONDS)"] * actor.timed + [read]
        if actor.way.startswith("wait_"):
            handles = ", ".join(self.variable("future", each) for each in actor.targets)
            when = "FIRST_COMPLETED" if actor.way == "wait_any" else "ALL_COMPLETED"
            return [f"futures.wait([{handles}], {limit or None}, {when!r})"]
        role, statement = {
            "join": ("thread", "{}.join({})"),
            "result": ("future", "{}.result({})"),
            "submit": ("pool", "{}.submit(int).result({})"),
            "waitpid": ("pid", "os.waitpid({}, 0)"),
        }[actor.way]
        return [statement.format(self.variable(role, target), limit)]

    def wait(self, actor):
        if not actor.targets:
            return ["await asyncio.sleep(SECONDS)" if actor.kind == "task" else "time.sleep(SECONDS)"]
        wait = self.task_wait(actor) if actor.kind == "task" else self.thread_wait(actor)
        return [Block("try", wait), Block("except Exception", ["pass"])] if actor.timed else wait

    def gate(self, actor):
        if actor.kind == "main":
            others = len(self.graph.of_kind("thread", "job", "task"))
            arrivals = Block(f"for _ in range({others})", ["ARRIVED.acquire()"])
            return [arrivals, "GATE.set_result(None)", "fixture.ready()"]
        if actor.kind == "task":
            announce = f"globals()[{self.variable('task', actor)!r}] = asyncio.current_task()"
            return [announce, "ARRIVED.release()", "await asyncio.wrap_future(GATE)"]
        return [] if actor.kind == "process" else ["ARRIVED.release()", "GATE.result()"]

    def function(self, actor):
        body = self.gate(actor) + self.wait(actor)
        for way in self.lock_ways(actor):
            body = self.holding(way, self.variable(way, actor), body)
        for waiter in self.graph.waiters_for(actor):
            if waiter.way in CHANNELS:
                write = f"os.write({self.variable('writer', waiter)}.fileno(), b'x')"
                body += [Block("try", [write]), Block("except ConnectionError", ["pass"])]
        return Block(f"{'async ' * (actor.kind == 'task')}def {self.functions[actor]}()", body)

    def closing_ends_outside(self, members):
        """Each end of a channel stays open in one process."""
        readers = [actor for actor in self.graph.actors if actor.way in CHANNELS]
        ends = [self.variable("reader", each) for each in readers if each not in members]
        ends += [self.variable("writer", each) for each in readers if each.targets[0] not in members]
        return [f"{end}.close()" for end in ends]

    def resources(self):
        lines = []
        if self.graph.of_kind("task"):
            lines += [f"import asyncio, {self.loop}", f"LOOP = {self.loop}.new_event_loop()"]
            lines += ["asyncio.set_event_loop(LOOP)"]
            lines += ["threading.Thread(target=LOOP.run_forever, daemon=True).start()"]
        for actor in self.graph.actors:
            for way in self.lock_ways(actor):
                made = "threading.RLock" if "rlock" in way else "threading.Lock"
                lines += [f"{self.variable(way, actor)} = {'asyncio.Lock' if way in TASK_LOCKS else made}()"]
            if actor.way in CHANNELS:
                lines += [
                    f"{self.variable('reader', actor)}, {self.variable('writer', actor)} = {actor.way}()"
                ]
        return lines

    def starts_and_ends(self):
        starts, ends = [], []
        for actor in self.graph.of_kind("process"):
            pid = self.variable("pid", actor)
            child = [*self.closing_ends_outside([actor]), f"{self.functions[actor]}()", "os._exit(0)"]
            starts += [f"{pid} = os.fork()", Block(f"if {pid} == 0", child)]
            if all(waiter.way != "waitpid" for waiter in self.graph.waiters_for(actor)):
                ends += [f"os.waitpid({pid}, 0)"]
        starts += self.closing_ends_outside(self.graph.of_kind("main", "thread", "job"))
        for actor in self.graph.of_kind("thread", "job", "task"):
            function = self.functions[actor]
            handle = self.variable("thread" if actor.kind == "thread" else "future", actor)
            if actor.kind == "thread":
                starts += [f"{handle} = threading.Thread(target={function})", f"{handle}.start()"]
            elif actor.kind == "job":
                pool = self.variable("pool", actor)
                starts += [f"{pool} = futures.ThreadPoolExecutor(1)", f"{handle} = {pool}.submit({function})"]
            else:
                starts += [f"{handle} = asyncio.run_coroutine_threadsafe({function}(), LOOP)"]
            ends += [f"{handle}.join()" if actor.kind == "thread" else f"{handle}.result()"]
        return starts, ends

    def laid_out(self, statements, depth=0):
        lines, margin = [], self.indent * depth
        for statement in statements:
            if self.disguised and self.variables and self.chance.random() < 0.2:
                name = self.chance.choice(list(self.variables.values()))
                lines += [self.chance.choice(["", *MISLEADING_COMMENTS]).format(name)]
            if isinstance(statement, str):
                lines += [margin + statement]
            elif self.disguised and all(isinstance(each, str) for each in statement.body):
                lines += [f"{margin}{statement.head}: {'; '.join(statement.body)}"]
            else:
                lines += [f"{margin}{statement.head}:", *self.laid_out(statement.body, depth + 1)]
        return lines

    def source(self):
        (main,) = self.graph.of_kind("main")
        functions = [self.function(actor) for actor in self.graph.actors]
        starts, ends = self.starts_and_ends()
        statements = [*self.resources(), *functions, *starts, f"{self.functions[main]}()", *ends]
        return "\n".join([PRELUDE, *self.laid_out(statements), ""])

    def write(self, folder):
        path = folder / self.file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.source())
        return path
