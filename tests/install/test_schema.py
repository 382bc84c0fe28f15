"""docs/unknot.schema.json describes all that is written. Every test's reports are held against it too."""

import copy
import json
import re

import jsonschema
import pytest

from harness.matrix import DEBIAN
from harness.program import Program
from harness.reports import report
from harness.schema import SCHEMA, validated
from harness.settings import ROOT

FIELDS = (ROOT / "core/snapshot/json_fields.h").read_text()
OBJECTS = {"report": SCHEMA, **SCHEMA["$defs"]}


@pytest.fixture(scope="module")
def deadlock():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        return report(None, "--locals --samples 2 --interval 0.01", program.wait_until_asleep())


def test_it_is_a_schema_with_a_description_of_everything():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for each in OBJECTS.values():
        assert each["description"] and all(field["description"] for field in each["properties"].values())


def test_every_field_of_the_model_is_described():
    structs = re.findall(r"void json_fields\(MaybeConst<(\w+)>(.*?)\n}", FIELDS, re.DOTALL)
    assert len(structs) == FIELDS.count("void json_fields(")
    for struct, body in structs:
        described = OBJECTS[re.sub(r"(?<=.)([A-Z])", r"_\1", struct).lower()]
        assert set(re.findall(r'field\("(\w+)"', body)) == set(described["properties"]) - {"folded"}, struct
        always = set(re.findall(r'field\("(\w+)".*Written::always', body))
        assert set(described["required"]) - {"folded"} <= always, struct


def test_every_field_that_analysis_adds_is_described():
    written = set(re.findall(r'(?:field|actor)\("(\w+)"', (ROOT / "core/report/json_page.cpp").read_text()))
    added = ("report", "group", "finding", "thread_reference", "assumption", "edge", "actor")
    assert written == {name for each in added for name in OBJECTS[each]["properties"]} | {"folded"}


def test_every_name_of_an_enum_is_allowed():
    allowed = [field.get("enum") for each in OBJECTS.values() for field in each["properties"].values()]
    sources = FIELDS + (ROOT / "core/wording/finding_words.h").read_text()
    enums = re.findall(r"json_names\(\w+[^)]*\) \{(.*?)\);", sources, re.DOTALL)
    assert len(enums) == sources.count("auto json_names(")
    for names in enums:
        assert re.findall(r'"([^"]+)"', names) in allowed


def test_whole_reports_are_valid_and_hold_nothing_else(deadlock):
    strict = copy.deepcopy(SCHEMA)
    for each in (strict, *strict["$defs"].values()):
        each["additionalProperties"] = False
    saved = [json.loads(path.read_text()) for path in ROOT.glob("tests/compatibility/*/*.json")]
    for each in (deadlock, *saved):
        jsonschema.Draft202012Validator(strict).validate(each)


def test_fields_may_be_added(deadlock):
    assert validated({**deadlock, "later": 1})


@pytest.mark.parametrize("change", [{"line": "88"}, {"kind": "java"}, {"module_offset": 16}])
def test_a_wrong_frame_is_refused(deadlock, change):
    wrong = copy.deepcopy(deadlock)
    wrong["processes"][0]["threads"][1]["frames"][2].update(change)
    with pytest.raises(jsonschema.ValidationError):
        validated(wrong)
