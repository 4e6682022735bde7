"""Refuses the JSON Schemas whose grammars are known to crash llama.cpp, or to stall it for every caller."""

import re
from collections.abc import Iterator
from typing import Any

from myra_llm.engine import invalid
from myra_llm.llama_cpp.patterns import PATTERN_PIECE

# The cost of an object grows with the square of its optional properties.
MAX_PROPERTIES = 128
MAX_PARTS = 4096
MAX_PATTERN_CHARACTERS = 512
_MOST_REFERENCES_IN_A_ROW = 32


def check_schema(schema: dict[str, Any]) -> None:
    parts = 0
    for node in _objects(schema):
        for _ in _alternatives(node, schema, _MOST_REFERENCES_IN_A_ROW):
            if (parts := parts + 1) > MAX_PARTS:
                raise invalid(f"A schema has at most {MAX_PARTS} parts, with its references written out.")
        if isinstance(properties := node.get("properties"), dict) and len(properties) > MAX_PROPERTIES:
            raise invalid(f"An object in a schema has at most {MAX_PROPERTIES} properties.")
        pattern = node.get("pattern")
        if isinstance(pattern, str) and (len(pattern) > MAX_PATTERN_CHARACTERS or _repeats_nothing(pattern)):
            raise invalid(
                f"A pattern in a schema has at most {MAX_PATTERN_CHARACTERS} characters, "
                "and repeats no group that may be empty."
            )


def _objects(document: Any) -> Iterator[dict[str, Any]]:
    unseen = [document]
    while unseen:
        node = unseen.pop()
        if isinstance(node, dict):
            yield node
            unseen += node.values()
        elif isinstance(node, list):
            unseen += node


def _alternatives(node: Any, root: dict[str, Any], depth: int) -> Iterator[Any]:
    """The node, and every schema that describes the same value as it does."""
    if not depth:
        raise invalid("A schema may refer to itself only from a property or an item.")
    yield node
    if isinstance(node, dict):
        lists = (node.get(keyword) for keyword in ("allOf", "anyOf", "oneOf"))
        others = [each for members in lists if isinstance(members, list) for each in members]
        if isinstance(reference := node.get("$ref"), str):
            others.append(_target(reference, root))
        for other in others:
            yield from _alternatives(other, root, depth - 1)


def _target(reference: str, root: Any) -> Any:
    try:
        for key in reference[reference.index("#", 0, 1) :].split("/")[1:]:
            root = root[int(key) if isinstance(root, list) else key]
    except (LookupError, TypeError, ValueError):
        raise invalid("A reference in a schema must lead to a part of the same schema.") from None
    return root


def _repeats_nothing(pattern: str) -> bool:
    """Read off the pattern's pieces, since running it could itself take for ever."""
    # For each open group: whether an earlier alternative may be empty, and whether each piece of this one may.
    groups: list[tuple[bool, list[bool]]] = [(False, [])]
    for piece in PATTERN_PIECE.findall(re.sub(r"\{0*(,\d*)?\}", "*", pattern.replace("(?:", "("))):
        has_empty_alternative, may_be_empty = groups[-1]
        if piece == "(":
            groups.append((False, []))
        elif piece == ")" and len(groups) > 1:
            groups.pop()
            groups[-1][1].append(has_empty_alternative or all(may_be_empty))
        elif piece == "|":
            groups[-1] = has_empty_alternative or all(may_be_empty), []
        elif piece in "*+{?" and may_be_empty:
            if may_be_empty[-1] and piece != "?":
                return True
            may_be_empty[-1] = piece in "*?"
        else:
            may_be_empty.append(False)
    return False
