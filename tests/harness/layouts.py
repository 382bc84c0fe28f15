"""Runs unknot-layout on the matrix. As a module, it writes the checked-in tables again."""

import subprocess

from harness.matrix import interpreters
from harness.settings import BUILD, ROOT

GENERATOR = BUILD / "bin/unknot-layout"
TABLES = ROOT / "layouts/tables"
OPCODES = ROOT / "layouts/opcodes"


def opcode_table(interpreter):
    return subprocess.check_output([interpreter.path, "-I", ROOT / "layouts/opcode_table.py"], text=True)


def generate(interpreter, file):
    return subprocess.check_output([GENERATOR, interpreter.release, file], text=True)


def binary_with_debug_info(interpreter):
    """The executable or libpython, whichever holds the interpreter; None if that is stripped."""
    binary = interpreter.libpython() or interpreter.path
    return binary if ".debug_info" in subprocess.check_output(["readelf", "-SW", binary], text=True) else None


def compile_probe(interpreter, folder):
    probe = folder / "probe.so"
    flags = ["-g", "-fno-eliminate-unused-debug-types", "-shared", "-fPIC", "-w", "-I", interpreter.include]
    subprocess.run(["cc", *flags, BUILD / "share/unknot/layout_probe.c", "-o", probe], check=True)
    return probe


def main():
    by_release = sorted(interpreters(), key=lambda each: (len(each.release), each.release))
    newest = {each.series: each for each in by_release if binary_with_debug_info(each)}
    for series, each in newest.items():
        (TABLES / f"{series}.json").write_text(generate(each, binary_with_debug_info(each)))
        if not each.free_threaded:
            (OPCODES / f"{series}.json").write_text(opcode_table(each))
        print(f"{series}: from {each}")


if __name__ == "__main__":
    main()
