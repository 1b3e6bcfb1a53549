import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ares_core import Refusal
from ares_core.design.protocol import Protocol
from ares_core.design.selection import Selection
from ares_core.gates.commands import ApproveGate
from ares_core.inputs.documents import read_document
from ares_core.inputs.fields import unstructure
from ares_core.inputs.schema import schema_of
from ares_core.inputs.structuring import structure
from support.lab import LIMITS, protocol_value

SPELLINGS = {
    "json": '{"run": "no", "metric": "é", "baseline": {"commit": "main"},\n'
    '"minSeeds": 3.0, "minDelta": 1e-3, "alpha": null}\n',
    "toml": '# rule\nrun = "no"\nmetric = "é"\nminSeeds = 3\nminDelta = 1e-3\nalpha = false\n'
    '[baseline]\ncommit = "main"\n',
    "yaml": "run: no\nmetric: é\nminSeeds: 3\nminDelta: 1e-3\nalpha: null\n"
    "baseline:\n  commit: main\n",
}


@pytest.mark.parametrize("syntax", SPELLINGS)
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("as_windows_saves_it", [True, False])
def test_every_spelling_gives_the_same_document(syntax, named, as_windows_saves_it):
    text = SPELLINGS[syntax]
    text = "\ufeff" + text.replace("\n", "\r\n") if as_windows_saves_it else text

    rule = read_document(text.encode(), f"RULE.{syntax.upper()}" if named else "input", Selection)

    assert (rule.run, rule.metric, rule.min_seeds, rule.min_delta) == ("no", "é", 3, 0.001)
    assert rule.alpha is None


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"v": 1, "v": 1}'), ("a.toml", "v = 1\nv = 1"), ("a.yaml", "v: 1\nv: 1")],
)
def test_a_duplicate_key_is_refused(name, text):
    with pytest.raises(Refusal, match=r"duplicate key|overwrite a value"):
        read_document(text.encode(), name, Selection)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limits": LIMITS | {"cpus": "1"}}, "`limits.cpus` must be a finite number, not '1'"),
        ({"limits": LIMITS | {"gpus": True}}, "`limits.gpus` must be a whole number"),
        ({"limits": {"memoryMB": 1}}, "`limits.memoryMB` is not a known field"),
        ({"limits": {}}, "`limits.cpus` is missing"),
        ({"limits": []}, "`limits` must be an object"),
        ({"metrics": "score"}, "`metrics` must be a list"),
        ({"metrics": [{"name": "a", "unit": "b", "direction": "up"}]}, "`metrics[0].direction`"),
        ({"seeds": [1, 2, 1]}, "`seeds` must not repeat 1"),
        ({"seeds": [1, 2**31]}, "`seeds` item 2 must be from"),
        ({"candidate": {"command": "python train.py"}}, "`candidate.command` must be a list"),
        (
            {"candidate": {"command": ["a"], "image": "python:3"}},
            "`candidate.image` must be pinned",
        ),
        ({"candidate": {"command": ["a"], "env": {"hf_token": "x"}}}, "looks like a secret"),
        ({"candidate": {"command": ["a"], "env": {"ARES_SEED": "1"}}}, "reserved name"),
        ({"method": "\ud800"}, "`method` must be valid Unicode"),
        ({"v": 2}, "`v` must be 1"),
    ],
)
def test_a_fault_is_named_by_its_path(changes, message):
    with pytest.raises(Refusal) as refused:
        read_document(json.dumps(protocol_value(**changes)).encode(), "p.json", Protocol)

    assert message in refused.value.message
    assert refused.value.hint


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=7), inner),
    max_leaves=5,
)


@given(st.sampled_from(list(protocol_value())), JSON)
def test_any_value_is_refused_or_fits_the_schema(key, value):
    try:
        protocol = structure(protocol_value(**{key: value}), Protocol)
    except Refusal:
        return
    jsonschema.validate(json.loads(json.dumps(unstructure(protocol))), schema_of(Protocol))
    assert structure(unstructure(protocol), Protocol) == protocol


@given(st.sampled_from(["a.json", "a.toml", "a.yaml", "-"]), st.text("{}[]:=,-&*!?\"'a1 \n\t%"))
def test_garbage_gets_a_refusal_and_no_other_error(name, text):
    with pytest.raises(Refusal):
        read_document(text.encode(), name, Selection)


def test_the_library_checks_a_command_as_the_interfaces_do():
    with pytest.raises(Refusal, match="`reason` must not be blank"):
        ApproveGate(gate="design", reason="  ")
