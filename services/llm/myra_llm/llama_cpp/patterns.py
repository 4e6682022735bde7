"""Writes a schema's patterns in the few pieces that llama.cpp knows. For any other, it would allow any string."""

import re
from typing import Any

from myra_llm.engine import invalid

PATTERN_PIECE = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|.", re.DOTALL)

# What is allowed may be less than the pattern matches. Other white space would have to be escaped in JSON.
_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": " "}
_LETTER_ESCAPE = re.compile(r"\\[^\W_xu]")
# Their values are instances, and not schemas.
_DATA_KEYWORDS = ("const", "enum", "default", "examples")
_NAMING_KEYWORDS = ("properties", "$defs", "definitions")


def with_plain_patterns(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(with_plain_patterns, schema))
    if not isinstance(schema, dict):
        return schema
    plain = dict(schema)
    for keyword, value in schema.items():
        if keyword == "pattern" and isinstance(value, str):
            plain[keyword] = _plain(value)
        elif keyword in _NAMING_KEYWORDS and isinstance(value, dict):
            plain[keyword] = {name: with_plain_patterns(each) for name, each in value.items()}
        elif keyword not in _DATA_KEYWORDS:
            plain[keyword] = with_plain_patterns(value)
    return plain


def _plain(pattern: str) -> str:
    pieces = [_plain_piece(piece) for piece in PATTERN_PIECE.findall(pattern) if piece not in ("^", "$")]
    if any(pieces[at : at + 2] == ["(", "?"] and pieces[at + 2 : at + 3] != [":"] for at in range(len(pieces))):
        raise invalid("A pattern in a schema can have no look-around, named group or flag.")
    return f"^({''.join(pieces)})$"


def _plain_piece(piece: str) -> str:
    if piece.startswith("["):
        return re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0][1]) or _checked(escape[0]), piece)
    if piece.startswith("\\") and (members := _CLASSES.get(piece[1:].lower())):
        return f"[{members}]" if piece.islower() else rf'[^{members}"\\\x00-\x1f]'
    return piece[1] if piece in (r"\-", r"\/") else _checked(piece)


def _checked(piece: str) -> str:
    if _LETTER_ESCAPE.fullmatch(piece):
        raise invalid(r"Of the escapes that are a letter or a digit, a pattern in a schema can have \d, \w and \s.")
    return piece
