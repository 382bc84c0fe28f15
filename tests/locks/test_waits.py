"""What each thread waits for, and who can release it, on every interpreter and from every source."""

import shutil
import subprocess

import pytest

from harness.matrix import DEBIAN, debuggers, early_release, interpreter, interpreters
from harness.program import Program, wait_until
from harness.reports import python_frames, report, thread_named, threads
from harness.settings import FIXTURES, SOAK, unavailable

# A thread's name: the kind of its wait, the lock's name, and its owner with the certainty.
PYTHON_WAITS = {
    "Lock waiter": ("python-lock", "cache_lock", "Lock holder", "likely"),
    "Lock acquirer": ("python-lock", "cache_lock", "Lock holder", "likely"),
    "timed Lock waiter": ("python-lock", "cache_lock", "Lock holder", "likely"),
    "RLock waiter": ("python-rlock", "tree_lock", "RLock holder", "proven"),
    "timed RLock waiter": ("python-rlock", "tree_lock", "RLock holder", "proven"),
    "waiter through C": ("python-rlock", "partial_lock", "RLock holder", "proven"),
    "global attribute waiter": ("python-lock", "checking.lock", "global attribute holder", "likely"),
    "self attribute waiter": ("python-lock", "Account.lock", "self attribute holder", "likely"),
    "class attribute waiter": ("python-lock", "Account.registry_lock", "class attribute holder", "likely"),
    "local waiter": ("python-lock", "local_lock", "local holder", "likely"),
    "generator waiter": ("python-lock", "generator_lock", "generator holder", "likely"),
    "handler waiter": ("python-lock", "handler_lock", "handler holder", "likely"),
    "Condition enterer": ("python-lock", "guarded._lock", "Condition holder", "likely"),
    "joiner": ("join", None, "joined", "proven"),
    "timed joiner": ("join", None, "joined", "proven"),
    "second importer": ("import-lock", "stuck_module", "importer", "proven"),
    "condition waiter": ("condition", "changed"),
    "event waiter": ("event", "stopping"),
    "timed event waiter": ("event", "stopping"),
    "semaphore waiter": ("semaphore", "slots"),
    "queue waiter": ("queue", "jobs"),
    "future waiter": ("future", "answer"),
    "shared semaphore waiter": ("semaphore", "shared_slots"),
}

NATIVE_WAITS = {
    "mutex waiter": ("mutex", "store::index_mutex", "holder", "proven"),
    "timed mutex waiter": ("mutex", "store::journal_mutex", "holder", "proven"),
    "recursive mutex waiter": ("mutex", "store::log_mutex", "holder", "proven"),
    "inherited mutex waiter": ("mutex", "store::robust_mutex", "holder", "proven"),
    "priority mutex waiter": ("mutex", "store::urgent_mutex", "holder", "proven"),
    "reader behind writer": ("rwlock", "store::table_lock", "holder", "proven"),
    "writer behind writer": ("rwlock", "store::table_lock", "holder", "proven"),
    "writer behind reader": ("rwlock", "store::schema_lock"),
    "joiner": ("join", None, "joined", "proven"),
    "once waiter": ("once", "store::setup_once", "once runner", "likely"),
    "static waiter": ("static-initialisation", "store::registry()::instance", "static runner", "likely"),
    "loader waiter": ("loader-lock", None, "loader", "proven"),
    "condition waiter": ("condition", "store::work_arrived"),
    "semaphore waiter": ("semaphore", "store::free_slots"),
    "future waiter": ("future", None),
    "bare futex waiter": ("futex", "store::guarded_numbers"),
}

NO_OWNER = {
    "signal waiter": ("python-lock", "signal"),
    "waiter after release": ("python-lock", "handed_over"),
    "waiter after call": ("python-lock", "lent"),
    "waiter for reply": ("python-lock", "awaited"),
    "waiter during wait": ("python-lock", "shared"),
    "waiter for worker": ("python-lock", "finished"),
    "waiter after branch": ("python-lock", "optional"),
    "waiter after loop": ("python-lock", "repeated"),
    "waiter after rebinding": ("python-lock", "following"),
    "waiter in cleanup": ("python-lock", "cleanup"),
    "in Condition.wait": ("condition", "changed"),
    "notified": ("python-lock", "restored._lock", "notifier", "likely"),
}


def wait_of(result, name):
    wait = thread_named(result, name).get("wait")
    if not wait:
        return None
    assert wait["timed"] == name.startswith("timed"), name
    # Cores lack the names of native threads, and the only such thread is the one that is joined.
    names = {each["tid"]: each["name"] if python_frames(each) else "joined" for each in threads(result)}
    owners = [(names.get(each["tid"]), each["certainty"]) for each in wait.get("releasers", [])]
    return (wait["kind"], wait.get("name"), *(word for owner in owners for word in owner))


def assert_waits(result, expected):
    assert {name: wait_of(result, name) for name in expected} == expected
    assert not {"deadlock", "abandoned-lock"} & {finding["kind"] for finding in result["findings"]}


def python_waits(python):
    # Up to 3.11 the global import lock's owner is in a static variable.
    certainty = "proven" if python.version >= (3, 12) else "likely"
    simple_queue = {"simple queue waiter": ("queue", "messages")} if python.version >= (3, 7) else {}
    return {**PYTHON_WAITS, **simple_queue, "import lock waiter": ("import-lock", None, "finder", certainty)}


def started(python, script):
    return Program.python(python, f"locks/{script}.py").wait_until_asleep()


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_python_waits(python):
    with started(python, "python_waits") as program:
        assert_waits(report(None, "bt", program), python_waits(python))
        # Timed waits now go on as restart_syscall.
        assert_waits(report(None, "bt", program.wait_until_asleep()), python_waits(python))


def test_the_import_lock_is_found_where_an_early_release_keeps_it():
    test_python_waits(early_release("3.14.0"))


@pytest.mark.parametrize("python", interpreters(), ids=str)
@pytest.mark.part(5)
def test_a_plain_lock_that_may_have_changed_hands_has_no_owner(python):
    with started(python, "no_owner") as program:
        assert_waits(report(None, "bt", program), NO_OWNER)


@pytest.mark.parametrize("series", ["3.6", "3.11", "3.14t"])
def test_native_waits(series):
    with started(interpreter(series), "native_waits") as program:
        result = report(None, "bt", program)
        assert_waits(result, NATIVE_WAITS)
        assert wait_of(result, "stream waiter")[::2] == ("mutex", "holder")


@pytest.mark.parametrize("script", ["python_waits", "native_waits"])
def test_every_source_tells_the_same(script):
    expected = python_waits(DEBIAN) if script == "python_waits" else NATIVE_WAITS
    chosen = debuggers() if SOAK else debuggers()[:2]
    with started(DEBIAN, script) as program:
        for debugger in chosen:
            assert_waits(report(debugger, "threads", program.wait_until_asleep()), expected)
        core = program.wait_until_asleep().kernel_core()
        for debugger in [None, *chosen]:
            assert_waits(report(debugger, "threads", program, core), expected)


@pytest.mark.parametrize(
    ("script", "waiter", "owner"),
    [("python_waits", "Lock waiter", "Lock holder"), ("native_waits", "once waiter", "once runner")],
)
def test_one_thread_alone_still_names_its_owner(script, waiter, owner):
    with started(DEBIAN, script) as program:
        everyone = report(None, "bt", program)
        tid = thread_named(everyone, waiter)["tid"]
        wait = thread_named(report(None, f"bt --thread {tid}", program.wait_until_asleep()), waiter)["wait"]
        assert [each["tid"] for each in wait["releasers"]] == [thread_named(everyone, owner)["tid"]]


def test_owners_in_another_pid_namespace():
    unshare = [shutil.which("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        unavailable("PID namespaces")
    with Program(*unshare, DEBIAN.path, FIXTURES / "locks/native_waits.py") as program:
        outer = program.pid
        with open(f"/proc/{outer}/task/{outer}/children") as children:
            program.pid = int(children.read())
        try:
            assert_waits(report(None, "bt", program.wait_until_asleep()), NATIVE_WAITS)
            assert_waits(report(None, "bt", program, program.wait_until_asleep().gcore()), NATIVE_WAITS)
        finally:
            program.pid = outer


@pytest.mark.parametrize("series", ["3.6", "3.11", "3.13", "3.14t"])
def test_contention_gives_no_fault_and_no_impossible_owner(series):
    seen = set()
    with Program.python(interpreter(series), "locks/contention.py") as program:

        def look():
            result = report(None, "bt", program)
            assert not {"deadlock", "abandoned-lock"} & {finding["kind"] for finding in result["findings"]}
            for thread in threads(result):
                wait = thread.get("wait", {})
                for owner in wait.get("releasers", []):
                    assert owner["presence"] == "present" and owner["tid"] != thread["tid"], thread
                    assert wait.get("name") != "turn"
                    seen.add(wait["kind"])
            return seen >= {"mutex", "join"}

        for _ in range(500 if SOAK else 15):
            look()
        wait_until(look, "a mutex and a join were seen with their owners")
