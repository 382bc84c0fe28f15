"""Makes a fuzz target's seeds and dictionary from the project's own samples, sources and real cores.

Usage: python3 -m fuzz.seeds RECORDER FOLDER TARGET...
It writes FOLDER/TARGET.seeds/ and FOLDER/TARGET.dict. RECORDER is the program record_python_image.
"""

import hashlib
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

from damage.core_image import CoreImage, start_scene
from fuzz.thin_core import thinned

from harness import matrix, simulated_job
from harness.native import build
from harness.program import Program
from harness.reports import unknot
from harness.settings import ROOT

# The words that a reader knows are the string literals in its source.
VOCABULARY = {
    "text": ["core/transcript/**/*.cpp", "core/rules/builtin/*.toml"],
    "json": ["core/snapshot/*", "core/rules/builtin/*.toml"],
    "dump": ["core/torch/*.cpp"],
    "name": ["core/names/*.cpp"],
    "core": ["unwind/core_file/*.cpp"],
    "python": ["core/python/**/*.cpp"],
}


def found_in(pattern, *globs):
    paths = sorted(path for glob in globs for path in ROOT.glob(glob) if path.is_file())
    return [found for path in paths for found in re.findall(pattern, path.read_bytes())]


def literals(*globs):
    quoted = found_in(rb'(?m)^#include.*|"((?:[^"\\\n]|\\.)*)"', *globs)
    return sorted({text.replace(b'\\"', b'"').replace(b"\\n", b"\n") for text in quoted if text})


def text_samples():
    return found_in(rb'(?s)R"\((.*?\n.*?)\)"[,;)]', "tests/core/**/*_test.cpp")


def symbols():
    library = subprocess.check_output(["g++", "-print-file-name=libstdc++.so"]).strip()
    listing = ["nm", "--dynamic", "--just-symbols", "--no-sort", library]
    real = [subprocess.check_output(listing + form).splitlines()[::40] for form in ([], ["--demangle"])]
    return literals("tests/core/names/*.cpp") + real[0] + real[1]


def dumps():
    """The dumps of a job's ranks, joined as dump_fuzzer.cpp splits them."""
    faults = [{}, {"late": {1}}, {"dead": {2}}, {"skips": {0}}, {"resizes": {3}}]
    jobs = [simulated_job.run(simulated_job.Mesh(2, 1, 2), steps=3, **fault) for fault in faults]
    forms = [lambda dump: pickle.dumps(dump, 2), lambda dump: simulated_job.as_json(dump).encode()]
    return [
        b"<next rank>".join(form(rank.dump(only_unfinished=True)) for rank in job)
        for job in jobs
        for form in forms
    ]


def saved_report(target, *options, **run_options):
    """Nothing if the target has no backtrace. It is on one line, and short enough to mutate well."""
    result = unknot("--json", *options, target, encoding=None, **run_options)
    if result.returncode != 0:
        return []
    report = json.loads(result.stdout)
    for process in report["processes"]:
        for thread in process["threads"]:
            del thread["frames"][8:]
    return [json.dumps({**report, "groups": [], "findings": []}, separators=(",", ":")).encode()]


def add_python_cores(recorder, seeds):
    for interpreter in {each.series: each for each in matrix.interpreters()}.values():
        with start_scene(interpreter) as program:
            seeds["json"] += saved_report(program.wait_until_asleep().pid, "--samples", 2, "--interval", 0.01)
            core = program.kernel_core()
            image = subprocess.check_output([recorder, core])
            seeds["python"].append(image)
            seeds["core"].append(thinned(CoreImage(core), image))
            seeds["json"] += saved_report(core, "--locals")


def add_native_cores(folder, seeds):
    executable = build(folder.resolve(), "-g")  # It stays, since the cores name it.
    with Program(executable) as program:
        seeds["core"].append(thinned(CoreImage(program.wait_until_asleep().gcore())))
    with Program(executable, "fault", ready=False) as program:
        core = program.kernel_core(send=None)
        seeds["core"].append(thinned(CoreImage(core)))
        seeds["json"] += saved_report(core)


def main(recorder, folder, *targets):
    folder = Path(folder)
    seeds = {"text": text_samples(), "name": symbols(), "dump": dumps(), "json": [], "core": [], "python": []}
    if {"json", "core", "python"} & set(targets):
        add_python_cores(recorder, seeds)
        add_native_cores(folder, seeds)
    if "json" in targets:
        seeds["json"] += [report for text in seeds["text"] for report in saved_report("-", input=text)]
    for target in targets:
        assert seeds[target], f"no seeds for {target}"
        (folder / f"{target}.seeds").mkdir(exist_ok=True)
        for seed in seeds[target]:
            (folder / f"{target}.seeds" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        words = [word for word in literals(*VOCABULARY[target]) if len(word) <= 64]
        lines = ['"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words]
        (folder / f"{target}.dict").write_text("".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
