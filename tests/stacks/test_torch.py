"""The main job: PyTorch stuck in a gradient hook."""

import pytest

from harness.accounts import assert_agrees
from harness.matrix import debuggers, torch_interpreters
from harness.program import Program
from harness.reports import functions, report, thread_named, threads
from harness.settings import SOAK


@pytest.mark.parametrize("python", torch_interpreters(), ids=str)
@pytest.mark.part(1)
def test_the_hook_the_engine_and_the_script_are_one_stack(python):
    sources = [None, *(debuggers() if SOAK else debuggers()[:2])]
    with Program.python(python, "torch/gradient_hook.py") as program:
        program.wait_until_asleep([program.pid])
        tids = program.tids()
        results = [report(each, "bt all", program) for each in sources]
        core = program.kernel_core()
        results += [report(each, "bt all", program, core) for each in sources]
    for result in results:
        assert sorted(each["tid"] for each in threads(result)) == tids
        main = thread_named(result, "MainThread")
        assert_agrees(main, program.account)
        names = iter(functions(main))
        engine = ["torch::autograd::Engine::evaluate_function", "torch::autograd::Engine::execute"]
        for expected in ["c_park", "stuck_hook", *engine, "backward", "train_step", "<module>"]:
            assert expected in names, functions(main)
