"""Holds a report against docs/unknot.schema.json."""

import functools
import json

import jsonschema

from harness.settings import ROOT

SCHEMA = json.loads((ROOT / "docs/unknot.schema.json").read_text())
ENUMS = {
    name for each in SCHEMA["$defs"].values() for name, field in each["properties"].items() if "enum" in field
}


def _shape(value, name=None):
    if isinstance(value, dict):
        return tuple(
            (key, _shape(each, key)) for key, each in value.items() if key not in ("locals", "arguments")
        )
    if isinstance(value, list):
        return frozenset(map(_shape, value))
    return value if name in ENUMS else type(value)


def _one_of_each_shape(value):
    """jsonschema takes a millisecond for a frame, and a large report's frames have a dozen shapes."""
    if isinstance(value, dict):
        return {key: _one_of_each_shape(each) for key, each in value.items()}
    if isinstance(value, list):
        ends = value if len(value) <= 40 else value[:30] + value[-10:]
        return list({_shape(each): each for each in map(_one_of_each_shape, ends)}.values())
    return value


@functools.cache
def _validator():
    return jsonschema.Draft202012Validator(SCHEMA)


def validated(report):
    _validator().validate(_one_of_each_shape(report))
    return report
