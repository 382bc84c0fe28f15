"""unknot agrees with the wait graph that a program was written from, whatever its names and layout."""

import pytest

from harness.findings import BRIEFLY, actors, functions_in, look, words
from harness.graph_programs import Writer
from harness.matrix import interpreters_with, some_interpreters
from harness.processes import faults
from harness.program import Program
from harness.settings import SOAK
from harness.wait_graphs import Graph

HOUR = 3600
SEEDS = range(500 if SOAK else 12)


def python_and_loop(seed):
    (python,) = some_interpreters(1, seed, since=(3, 8))
    if seed % 4 == 3:
        pythons = interpreters_with("uvloop")
        return pythons[seed // 4 % len(pythons)], "uvloop"
    return python, "asyncio"


def blamed_functions(found, finding, writer):
    named = actors(finding) + [{**thread, "kind": "thread"} for thread in finding["threads"]]
    return functions_in(found, named, writer.file) & set(writer.functions.values())


def assert_agrees(found, writer):
    """Gives the verdict: for each fault, its certainty and its actors."""
    graph, names = writer.graph, writer.functions
    story = "\n\n".join([writer.source(), *map(words, found["findings"])])
    cycles = graph.cycles()
    assert [finding["kind"] for finding in faults(found)] == ["deadlock"] * len(cycles), story
    verdict = set()
    for finding in faults(found):
        functions = blamed_functions(found, finding, writer)
        blamed = frozenset(actor for actor in graph.actors if names[actor] in functions)
        matching = [cycle for cycle in cycles if cycle <= blamed]
        assert len(matching) == 1, story
        cycle = matching[0]
        cycles.remove(cycle)
        assert blamed <= graph.knot_around(cycle), story
        assert all(names[actor] in words(finding) for actor in cycle), story
        verdict.add((finding["certainty"], blamed))
    return verdict


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_is_the_graphs_in_any_disguise(seed, tmp_path):
    graph = Graph(seed)
    python, loop = python_and_loop(seed)
    verdicts = []
    for writer in (Writer(graph, loop), Writer(graph, loop, disguise=seed)):
        with Program(python.path, writer.write(tmp_path), HOUR) as program:
            found = look(program.wait_until_at_rest().pid, *BRIEFLY)
        verdicts.append(assert_agrees(found, writer))
    assert verdicts[0] == verdicts[1]


@pytest.mark.parametrize("seed", SEEDS[:100])
def test_without_its_sleeps_a_program_ends_unless_its_graph_has_a_cycle(seed, tmp_path):
    """This holds the graph against the interpreter, and does not ask unknot."""
    graph = Graph(seed)
    python, loop = python_and_loop(seed)
    writer = Writer(graph, loop, disguise=seed)
    with Program(python.path, writer.write(tmp_path), 0) as program:
        status = program.wait_until_at_rest().process.poll()
    assert status == (None if graph.cycles() else 0), writer.source()
