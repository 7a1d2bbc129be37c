"""Prints, as JSON, every mutant that mutmut's operators make of the files that are named.

It walks the files itself, because mutmut's own runner passes over decorated functions and module constants.
"""

import hashlib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

_STATEMENTS = (cst.BaseSmallStatement, cst.BaseCompoundStatement, cst.Decorator)


def walk(node: cst.CSTNode, parents: tuple[cst.CSTNode, ...] = ()) -> Iterator[tuple[cst.CSTNode, ...]]:
    """Each node outside type annotations, after those that enclose it."""
    if not isinstance(node, cst.Annotation):
        yield (*parents, node)
        for child in node.children:
            yield from walk(child, (*parents, node))


def replacements(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for kind, operator in mutation_operators:
        for changed in operator(node) if isinstance(node, kind) else ():
            # Each string gets a mutant with other letters. Two more with another case would only repeat it.
            if not (isinstance(node, cst.SimpleString) and node.value.lower() == changed.value.lower()):
                yield changed


def definition(path: tuple[cst.CSTNode, ...]) -> list[str]:
    """The names of the enclosing classes and functions, and outside a function the name that is assigned."""
    names = [node.name.value for node in path if isinstance(node, cst.ClassDef | cst.FunctionDef)]
    if not any(isinstance(node, cst.FunctionDef) for node in path):
        targets = [node.targets[0].target for node in path if isinstance(node, cst.Assign)]
        targets += [node.target for node in path if isinstance(node, cst.AnnAssign)]
        names += [target.value for target in targets if isinstance(target, cst.Name)]
    return names


def mutants(file: Path) -> Iterator[dict[str, Any]]:
    wrapper = MetadataWrapper(cst.parse_module(file.read_text()))
    module, positions = wrapper.module, wrapper.resolve(PositionProvider)
    seen: Counter[str] = Counter()

    def text(node: cst.CSTNode) -> str:
        return " ".join(module.code_for_node(node).split())

    for path in walk(module):
        node = path[-1]
        for changed in replacements(node):
            statement = next(each for each in reversed(path) if isinstance(each, _STATEMENTS))
            # Of an `if` or a `def`, only the part that holds the node: its body may change, and may not run.
            is_compound = isinstance(statement, cst.BaseCompoundStatement)
            part = path[path.index(statement) + 1] if is_compound else statement
            before, after = text(part), text(changed if part is node else part.deep_replace(node, changed))
            place = ".".join([file.parts[0], file.stem, *definition(path)])
            seen[content := f"{place} {before} {after}"] += 1
            yield {
                "id": f"{place}-{hashlib.sha256(f'{content} {seen[content]}'.encode()).hexdigest()[:6]}",
                "file": str(file),
                "lines": list(range(positions[statement].start.line, positions[part].end.line + 1)),
                "before": before,
                "after": after,
                "source": module.deep_replace(node, changed).code,
            }


if __name__ == "__main__":
    json.dump([mutant for name in sys.argv[1:] for mutant in mutants(Path(name))], sys.stdout)
