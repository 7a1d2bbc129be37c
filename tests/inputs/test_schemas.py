"""The published schemas are current, and agree with the loader."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from paylab.config.catalogue import BUILT_IN, load_scenarios
from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab.config.schemas import input_schemas
from support.inputs import APP_CONFIG, CONFIG, SCENARIO, SEQUENCE, changed, save
from support.runs import ROOT

CONFIG_SCHEMA, SCENARIO_SCHEMA = "paylab.schema.json", "scenario.schema.json"
LOADERS = {CONFIG_SCHEMA: load_config, SCENARIO_SCHEMA: load_scenarios}


class KeepingMerges(yaml.CSafeLoader):
    """As an editor that does not expand `<<` reads a file."""

    def flatten_mapping(self, node):
        for key, _ in node.value:
            key.tag = "tag:yaml.org,2002:str"


def published(name):
    return json.loads((ROOT / "schemas" / name).read_text())


def complaints(name, text, loader=KeepingMerges):
    return [error.message for error in Draft202012Validator(published(name)).iter_errors(yaml.load(text, loader))]


def examples_with(key):
    files = [path for path in (ROOT / "examples").rglob("*.y*ml") if "node_modules" not in path.parts]
    return [path for path in files if any(line.startswith(f"{key}:") for line in path.read_text().splitlines())]


def test_the_published_schemas_are_current():
    for name, schema in input_schemas().items():
        assert published(name) == schema, "run scripts/schemas.py"
        Draft202012Validator.check_schema(schema)


def test_every_built_in_and_example_file_is_valid():
    assert examples_with("targets")
    for path in [REFERENCE_CONFIG, *examples_with("targets")]:
        assert complaints(CONFIG_SCHEMA, path.read_bytes()) == [], path
        assert complaints(CONFIG_SCHEMA, path.read_bytes(), yaml.CSafeLoader) == [], path
    for path in [*BUILT_IN.glob("*/*.yaml"), *examples_with("steps")]:
        name = "sequence.schema.json" if "sequence" in path.name else SCENARIO_SCHEMA
        assert complaints(name, path.read_bytes()) == [], path
    assert complaints("sequence.schema.json", SEQUENCE) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (CONFIG_SCHEMA, CONFIG),
        (CONFIG_SCHEMA, changed(CONFIG, "[node, server.js]", "node server.js")),
        (CONFIG_SCHEMA, changed(CONFIG, "env: {", "env: {A: 1, B: true, C: , D: {port}, ")),
        (CONFIG_SCHEMA, changed(CONFIG, "transport: stdio", "port: '8080'\n    skip:")),
        (CONFIG_SCHEMA, "x-env: &env {A: 1}\n" + changed(CONFIG, "env: {", "env: {<<: *env, ")),
        (CONFIG_SCHEMA, changed(CONFIG, "my-tool:", "my-tool: &tool") + "  other: {<<: *tool, timeout: 5}"),
        (CONFIG_SCHEMA, APP_CONFIG),
        (SCENARIO_SCHEMA, SCENARIO),
        (SCENARIO_SCHEMA, "kind: app\nsteps: [open, deliver: open, pay, deliver: [pay], redeliver: {of: pay}]"),
        (SCENARIO_SCHEMA, "steps: [call, retry, restart, {resolve: }]"),
        (SCENARIO_SCHEMA, "steps: [call: {faults: [lose-response, {kind: hold-request, while_held: [kill]}]}]"),
        (SCENARIO_SCHEMA, "steps: [call: {key: 7, faults: [{kind: rollback, request: {method: post}}]}]"),
        (SCENARIO_SCHEMA, "each: {a: 1, b: 2}\nsteps: [call: {amount: '{each}', tenant: {each}}]"),
        (SCENARIO_SCHEMA, "each: {a: decline}\nfaults: ['{each}']\nsteps: [call: &c {amount: 5}, retry: {<<: *c}]"),
    ],
    ids=range(14),
)
def test_a_shorthand_that_loads_is_valid(tmp_path, name, text):
    assert LOADERS[name](save(tmp_path / "mine.yaml", text))
    assert complaints(name, text) == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (CONFIG_SCHEMA, "targets", "target"),
        (CONFIG_SCHEMA, "command", "comand"),
        (CONFIG_SCHEMA, "kind: mcp", "kind: grpc"),
        (CONFIG_SCHEMA, "kind: mcp", ""),
        (CONFIG_SCHEMA, ", outcome: unknown", ""),
        (CONFIG_SCHEMA, "transport: stdio", "timeout: 30s"),
        (SCENARIO_SCHEMA, "1500", "10.50"),
        (SCENARIO_SCHEMA, "- release", "- relase"),
        (SCENARIO_SCHEMA, "- retry:", "  retry:"),
        (SCENARIO_SCHEMA, "lose-response", "lost-response"),
    ],
)
def test_a_mistake_is_marked(name, old, new):
    assert complaints(name, changed(CONFIG if name == CONFIG_SCHEMA else SCENARIO, old, new))
