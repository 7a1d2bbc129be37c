"""JSON Schemas of the files that users write, for editors. Made from the models, they take what the loader takes."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from paylab.config.agent import Agent
from paylab.config.file import ConfigFile
from paylab.config.known import KnownFile
from paylab.config.model import FOREIGN_KEY, BaseStep, FileModel, Model
from paylab.config.scenario import Scenario
from paylab.config.sequence import Sequence
from paylab.config.stories import pattern_groups
from paylab.config.target import Target

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_MERGE = {"<<": {"type": ["object", "array"], "description": "Takes in the keys of the mappings that it names."}}
_SHARED = {
    "QuotedNumber": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"},
    "UnquotedPlaceholder": {
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "additionalProperties": {"type": "null"},
    },
}
_EACH: dict[str, Any] = {"anyOf": [{"type": "string", "pattern": r"\{[\w-]+\}"}, {"const": {"each": None}}]}


def input_schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    config = _schema("paylab.yaml", _AsTyped, ConfigFile, Target, Agent)
    config["properties"]["targets"]["additionalProperties"] = {
        # Unlike `anyOf`, this has an editor report only the errors of the kind that was meant.
        "if": {"required": ["tool"]},
        "then": {"$ref": f"#/$defs/{Agent.__name__}"},
        # An agent may take its `tool` in through `<<`.
        "else": {
            "if": {"required": ["<<"]},
            "then": {"anyOf": [{"$ref": f"#/$defs/{each.__name__}"} for each in (Target, Agent)]},
            "else": {"$ref": f"#/$defs/{Target.__name__}"},
        },
    }
    scenario = _schema("A paylab scenario", _WithEach, Scenario)
    scenario["$defs"]["Each"] = _EACH
    each = {"type": "object", "minProperties": 1, "description": "Makes a scenario of each entry, filling in {each}."}
    scenario["properties"]["each"] = each
    groups = {"enum": [*pattern_groups(), "all"]}
    meets = "Makes a scenario of these changes for each pattern of delivery in these groups."
    scenario["properties"]["meets"] = {"anyOf": [groups, {"type": "array", "items": groups}], "description": meets}
    scenario["else"]["required"].remove("name")  # The file's name stands in.
    sequence = _schema("A paylab sequence", _AsTyped, Sequence)
    known = _schema("The known findings of paylab", _AsTyped, KnownFile)
    schemas = {"paylab": config, "scenario": scenario, "sequence": sequence, "known": known}
    return {f"{name}.schema.json": schema for name, schema in schemas.items()}


def _schema(title: str, generator: type[GenerateJsonSchema], *models: type[BaseModel]) -> dict[str, Any]:
    """Of the first model."""
    _, made = models_json_schema([(model, "validation") for model in models], schema_generator=generator)
    # pydantic follows every `$ref` that it meets, so ours get their real name only now.
    definitions: dict[str, Any] = _with_references(made["$defs"]) | _SHARED
    top: dict[str, Any] = definitions.pop(models[0].__name__)
    return _DIALECT | top | {"title": title, "$defs": definitions}


def _with_references(value: Any) -> Any:
    if isinstance(value, dict):
        return {"$ref" if key == "$shared" else key: _with_references(item) for key, item in value.items()}
    return [_with_references(item) for item in value] if isinstance(value, list) else value


def _shared(name: str) -> JsonSchemaValue:
    return {"$shared": f"#/$defs/{name}"}


def _bare_verbs(step: type[BaseStep]) -> list[str]:
    verbs = []
    for verb in step.model_fields:
        with suppress(ValidationError):
            verbs.append(step.model_validate(verb).verb)
    return verbs


class _AsTyped(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema)
        if "pattern" in text or schema.get("strict"):
            return text
        return {"anyOf": [text | {"type": ["string", "number", "boolean", "null"]}, _shared("UnquotedPlaceholder")]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        number = super().int_schema(schema)
        return number if schema.get("strict") else {"anyOf": [number, _shared("QuotedNumber")]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        number = super().float_schema(schema)
        return number if schema.get("strict") else {"anyOf": [number, _shared("QuotedNumber")]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return super().dict_schema(schema) | {"properties": _MERGE}

    def model_field_schema(self, schema: core_schema.ModelField) -> JsonSchemaValue:
        value = super().model_field_schema(schema)
        may_be_empty = "default_factory" in schema["schema"] and "type" in value
        return value | {"type": [value["type"], "null"]} if may_be_empty else value

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, mapping = schema["cls"], super().model_schema(schema)
        mapping["properties"] |= _MERGE
        if "required" in mapping:
            # Not every editor expands `<<`, which may bring them.
            mapping |= {"if": {"required": ["<<"]}, "else": {"required": mapping.pop("required")}}
        if issubclass(model, FileModel):
            mapping["patternProperties"] = {FOREIGN_KEY: True}
        if issubclass(model, BaseStep):
            return {"anyOf": [mapping | {"minProperties": 1, "maxProperties": 1}, {"enum": _bare_verbs(model)}]}
        key = model.main_key if issubclass(model, Model) else None
        return {"anyOf": [mapping, deepcopy(mapping["properties"][key])]} if key else mapping


class _WithEach(_AsTyped):
    def model_field_schema(self, schema: core_schema.ModelField) -> JsonSchemaValue:
        value = super().model_field_schema(schema)
        notes = {key: value.pop(key) for key in ("description", "default") if key in value}
        return notes | {"anyOf": [*(value["anyOf"] if list(value) == ["anyOf"] else [value]), _shared("Each")]}

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        listed = super().list_schema(schema)
        return listed | {"items": {"anyOf": [listed["items"], _shared("Each")]}}
