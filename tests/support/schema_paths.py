"""Reads a JSON Schema by the paths of its documents, whatever its definitions are called or however they are joined.

In a path, `[]` is any item of a list, `*` any entry of a mapping, and `type=NAME` the variant with that `type`.
"""

import jsonpointer


def variants(schema, node):
    """The node, and every node that may describe the same value."""
    if not isinstance(node, dict):
        return []
    joined = [
        node.get("then"),
        node.get("else"),
        *node.get("allOf", []),
        *node.get("anyOf", []),
        *node.get("oneOf", []),
    ]
    if "$ref" in node:
        joined.append(jsonpointer.resolve_pointer(schema, node["$ref"].removeprefix("#")))
    return [node, *(found for each in joined for found in variants(schema, each))]


def nodes_at(schema, path):
    nodes = variants(schema, schema)
    for step in path.split():
        if step.startswith("type="):
            name = step.removeprefix("type=")
            nodes = [node for node in nodes if name in listed_values(node.get("properties", {}).get("type", {}))]
        else:
            nodes = [found for node in nodes for child in children(node, step) for found in variants(schema, child)]
    return nodes


def children(node, step):
    if step == "[]":
        return [node.get("items")]
    if step == "*":
        return [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
    return [node.get("properties", {}).get(step)]


def listed_values(node):
    return [node["const"]] if "const" in node else node.get("enum", [])


def has_key(schema, path, key):
    return any(key in node.get("properties", {}) for node in nodes_at(schema, path))


def allows_value(schema, path, value):
    """A closed list of words may be opened to any text."""
    return any(value in listed_values(node) or is_any_text(node) for node in nodes_at(schema, path))


def is_any_text(node):
    return node.get("type") == "string" and not node.keys() & {"const", "enum", "pattern"}
