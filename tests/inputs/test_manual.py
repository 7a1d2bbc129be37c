"""docs/config.md keeps up with the models and the limits."""

import re

from paylab import limits
from paylab.config.file import ConfigFile, load_config
from paylab.config.operations import Lookup, OutcomeRule
from paylab.config.target import Target
from support.inputs import save
from support.runs import ROOT

PAGE = (ROOT / "docs" / "config.md").read_text()


def test_it_names_every_key_and_placeholder_of_a_target(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
    target = load_config(save(tmp_path / "paylab.yaml", example)).targets["my-tool"]
    models = (ConfigFile, Target, Lookup, OutcomeRule)
    keys = {field.alias or name for model in models for name, field in model.model_fields.items()}
    placeholders = {f"{{{name}}}" for names in target.placeholders_by_field().values() for name in names}
    assert {name for name in keys | placeholders if f"`{name}`" not in PAGE} == set()


def test_it_states_the_limits_of_a_file():
    stated = re.findall(r"^\| [^|]+ \| ([\d,]+)", PAGE.partition("## Limits")[2], re.MULTILINE)
    in_force = ("FILE_BYTES", "NESTING_DEPTH", "YAML_ALIASES", "YAML_NODES", "STEPS", "VARIANTS")
    assert stated[: len(in_force)] == [f"{getattr(limits, name):,}" for name in in_force]
