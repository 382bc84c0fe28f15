"""Starts a scene of fixtures/gpu/ on a CUDA build of PyTorch, over the model of a GPU.

Run as a module, it becomes such a job: python3 -m harness.gpu_jobs RELEASE SCENE
"""

import os
import runpy
import sys
from dataclasses import dataclass

import pytest

from harness.gpu_model import model_libraries
from harness.jobs import Job, launch_command, own_network
from harness.settings import FIXTURES, MATRIX, SOAK, environment, unavailable

SCRIPT = FIXTURES / "gpu/scenes.py"
SCENES = runpy.run_path(str(FIXTURES / "gpu/catalog.py"))["SCENES"]


@dataclass(frozen=True)
class CudaTorch:
    """An environment of scripts/matrix. It need not be installed until a test asks for its `path`."""

    torch_release: tuple  # (2, 10)

    def __str__(self):
        return "cuda-torch-{}.{}".format(*self.torch_release)

    @property
    def prefix(self):
        prefix = MATRIX / str(self)
        if not (prefix / ".installed").exists():
            unavailable(f"a CUDA build of PyTorch (scripts/matrix {self})")
        return prefix

    @property
    def path(self):
        return (self.prefix / "bin/python3").resolve()

    def has(self, scene):
        return self.torch_release >= SCENES[scene].since


def cuda_torches():
    """The newest comes last."""
    return [CudaTorch((2, minor)) for minor in ((1, 3, 5, 10) if SOAK else (10,))]


def gpu_environment(torch):
    """The variables that put a program on the model."""
    return {"LD_PRELOAD": ":".join(map(str, model_libraries(torch.prefix))), "GLOO_SOCKET_IFNAME": "lo"}


def gpu_command(torch, scene, ranks=None, launcher="fork"):
    """The words that start a job, with its variables. Put `own_network()` somewhere before them."""
    if not torch.has(scene):
        pytest.skip(f"{torch} lacks what {scene} needs")
    ranks = ranks or SCENES[scene].ranks
    variables = [f"{name}={value}" for name, value in gpu_environment(torch).items()]
    if launcher == "fork":
        command = [torch.path, SCRIPT, scene, ranks]
    else:
        command = launch_command(torch.path, launcher, ranks, scene, SCRIPT)
    return ["env", *variables, *map(str, command)]


class GpuJob(Job):
    """`launcher` is fork or torchrun. fixtures/gpu/scenes.py says what `env` can set."""

    def __init__(self, torch, scene, ranks=None, launcher="fork", env=None):
        self.scene = SCENES[scene]
        self._start(gpu_command(torch, scene, ranks, launcher), ranks or self.scene.ranks, env)


def main():
    release, scene = sys.argv[1:]
    torch = CudaTorch(tuple(int(part) for part in release.split(".")))
    command = [*own_network(), *gpu_command(torch, scene)]
    os.execvpe(command[0], command, environment())


if __name__ == "__main__":
    main()
