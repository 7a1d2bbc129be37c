"""A Compose service is held to the same pattern as a config. These tests need no engine."""

import json
from pathlib import Path

import pytest

from paylab.config.file import load_config
from paylab.errors import InputError
from paylab.stages.compose.templates import Template
from paylab.trace.redact import Redactor

TAIL = "0a" * 12


def check_service(value):
    Template("mine", "image", {}, {}, {"KEY": value}, {}, []).refuse_if_unsafe(Path("/engine.sock"))


@pytest.mark.parametrize(
    "start", ["sk_live_", "rk_live_", "pk_live_", "sk_prod_", "rk_prod_", "sk_org_live_", "Bearer%20sk_live_"]
)
def test_a_service_and_a_config_refuse_the_same_keys(start, tmp_path):
    config = tmp_path / "paylab.yaml"
    config.write_text(json.dumps({"targets": {"mine": {"kind": "mcp", "command": "x", "env": {"KEY": start + TAIL}}}}))
    for check in (lambda: check_service(start + TAIL), lambda: load_config(config)):
        with pytest.raises(InputError, match="live") as refused:
            check()
        assert TAIL not in str(refused.value)


@pytest.mark.parametrize("value", [f"sk_test_{TAIL}", "task_live_queue"])
def test_other_values_pass(value):
    check_service(value)


def test_an_organisations_key_is_masked_like_any_other():
    assert TAIL not in Redactor().text(f"sent sk_org_live_{TAIL} along")
