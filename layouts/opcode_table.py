"""Prints the opcode table of the interpreter that runs it. It has to run on Python 3.6."""

import dis
import json
import opcode
import sys
from typing import Dict, List


def base_names() -> Dict[int, str]:
    """Specialised and instrumented opcodes get the name of the one that they stand in for."""
    numbers = getattr(dis, "_all_opmap", dis.opmap)
    bases = getattr(dis, "deoptmap", {})
    names = {}
    for name, number in numbers.items():
        plain = name.replace("INSTRUMENTED_", "")
        if number < 256:
            names[number] = bases.get(name, plain if plain in dis.opmap else name)
    return names


def caches(name: str) -> int:
    entries = getattr(opcode, "_inline_cache_entries", {})
    return int(entries[dis.opmap[name]] if isinstance(entries, list) else entries.get(name, 0))


def jump(name: str) -> str:
    if dis.opmap[name] in dis.hasjabs:
        return "absolute"
    # The argument of END_ASYNC_FOR only tells monitoring where the loop starts.
    if dis.opmap[name] not in dis.hasjrel or name == "END_ASYNC_FOR":
        return ""
    return "backward" if "JUMP_BACKWARD" in name else "forward"


def stack_effects(name: str) -> List[int]:
    """For the arguments 0, 1, 2..., until the rest follows in equal steps."""
    number = dis.opmap[name]
    has_argument = number in dis.hasarg if hasattr(dis, "hasarg") else number >= dis.HAVE_ARGUMENT
    try:
        effects = [dis.stack_effect(number, argument if has_argument else None) for argument in range(10)]
    except ValueError:
        return [0]
    while len(effects) > 2 and effects[-1] - effects[-2] == effects[-2] - effects[-3]:
        effects.pop()
    return effects[:1] if len(set(effects)) == 1 else effects


def main() -> None:
    operators = [name for name, _ in getattr(opcode, "_nb_ops", [])]
    constants = getattr(opcode, "_common_constants", [])
    rows = [
        json.dumps([number, name, caches(name), jump(name), stack_effects(name)])
        for number, name in sorted(base_names().items())
    ]
    subscript = operators.index("NB_SUBSCR") if "NB_SUBSCR" in operators else -1
    integers = [[index, int(value)] for index, value in enumerate(constants) if isinstance(value, int)]
    sys.stdout.write(
        f'{{\n  "subscript_operator": {subscript},\n  "common_integers": {json.dumps(integers)},\n'
        '  "opcodes": [\n    ' + ",\n    ".join(rows) + "\n  ]\n}\n"
    )


if __name__ == "__main__":
    main()
