"""JSON Schemas of a pack's three records, from the models that write and read them."""

from typing import Any

from pydantic.json_schema import models_json_schema

from paylab.checks.findings import FindingsFile
from paylab.evidence.manifest import Manifest
from paylab.trace.registry import EVENT_MODELS

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def pack_schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    return {
        "trace.schema.json": _DIALECT | {"title": "One line of trace.jsonl"} | _event_schema(),
        "findings.schema.json": _DIALECT | FindingsFile.model_json_schema() | {"title": "findings.json"},
        "manifest.schema.json": _DIALECT | Manifest.model_json_schema() | {"title": "sha256.json"},
    }


def _event_schema() -> dict[str, Any]:
    references, definitions = models_json_schema([(model, "serialization") for model in EVENT_MODELS.values()])
    return {"type": "object", "required": ["type"], "oneOf": list(references.values()), **definitions}
