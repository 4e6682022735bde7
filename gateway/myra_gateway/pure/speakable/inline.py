"""What each special character in a line of markdown begins. Every function only looks, and returns a `Step`."""

import html
import re
import unicodedata
from dataclasses import dataclass

from myra_gateway.pure.redaction import MARKER
from myra_gateway.pure.speakable import asides
from myra_gateway.pure.speakable.cursor import Cursor
from myra_gateway.pure.speakable.prose import ITEM


@dataclass(frozen=True)
class Step:
    """Reads `length` characters and writes `text`, then passes over all through the first match of `skip_through`."""

    length: int
    text: str = ""
    skip_through: re.Pattern[str] | None = None


LINE_END = re.compile(r"(?=\n)")
# A bracket that has not closed by then is text, and must not hold the answer back.
_BRACKET_CHARS = 200
_DIRECTION_CHARS = 48
_NAME_CHARS = 24

_URL_STARTS = ("https://", "http://", "www.", "ftp://")
_URL_END = re.compile(r"(?=[.,;:!?)\]\"'*`»“”]{0,6}[\s<>|]|\]\()")
# A target may hold a pair of parentheses itself.
_LINK_TARGET = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_LONG_LINK_TARGET_END = re.compile(r"\)|(?=\n)")
_TAG_END = re.compile(">")
_COMMENT_END = re.compile("-->")
_HIDDEN_ELEMENTS = {
    name: re.compile(f"</{name}>", re.IGNORECASE)
    for name in ("think", "thinking", "reasoning", "tool_call", "file", "script", "style", "pre", "svg")
}
_BLOCK_ELEMENTS = re.compile(r"br|p|div|li|[uo]l|tr|table|h[1-6r]|blockquote|details|summary")

_LETTERS = re.compile(r"[^\W\d_]*")
_NAME = re.compile(r"[\w-]*")
_WORDS = re.compile(r"(?:[^\W_]|[ ,'’])*")
_IN_BRACKETS = re.compile(r"[^\[\]\n]*")
_IN_WIDE_BRACKETS = re.compile(r"[^【】\n]*")
_IN_TAG = re.compile(r"[^<>\n]*")
_UNSPACED = re.compile(r"\S*")
_SPACES = re.compile(r"[ \t\r]*")
_FACE = re.compile("[\U0001f600-\U0001f64f\U0001f910-\U0001f92f]")
_NO_WORD = re.compile(r"[^\w\n.!?,]*")
_ENTITY = re.compile(r"[#\w]*", re.ASCII)
_REPEATS = {char: re.compile(f"[{char}]*") for char in "`~*_"}


def read(cursor: Cursor, last_visible_char: str) -> Step:
    char = cursor.at(0)
    match char:
        case "h" | "w" | "f":
            is_url = any(cursor.starts(start) for start in _URL_STARTS)
            return Step(1, skip_through=_URL_END) if is_url else Step(1, char)
        case "`" | "~":
            return _fence(cursor, char)
        case "*" | "_":
            return _emphasis(cursor, char, last_visible_char)
        case "(":
            return Step(length) if (length := _direction_length(cursor, ")")) else Step(1, char)
        case "!":
            return _image(cursor)
        case "[":
            return _bracket(cursor, last_visible_char)
        case "]":
            return _after_label(cursor)
        case "【":
            inner = cursor.run(_IN_WIDE_BRACKETS, 1, _BRACKET_CHARS)
            return Step(len(inner) + 2 if cursor.at(len(inner) + 1) == "】" else 1)
        case "<":
            return _tag(cursor)
        case "&":
            name = cursor.run(_ENTITY, 1, 10)
            if cursor.at(len(name) + 1) == ";" and len(meant := html.unescape(f"&{name};")) == 1:
                return Step(len(name) + 2, _visible(meant))
            return Step(1, char)
        case "\\":
            return Step(2) if cursor.at(1) in ("(", ")", "[", "]") else Step(1)
        case "|":
            is_last = cursor.at(len(cursor.run(_SPACES, 1, _NAME_CHARS)) + 1) == "\n"
            return Step(1, "" if is_last or last_visible_char in "\n,.!?:;" else ", ")
        case _ if _FACE.match(char) and last_visible_char.isalnum():
            # Models often put a face where the full stop would be.
            gap = cursor.run(_NO_WORD, 0, _NAME_CHARS)
            return Step(1, "\n" if cursor.at(len(gap)).isupper() else " ")
        case _:
            return Step(1, _visible(char))


def _visible(char: str) -> str:
    category = unicodedata.category(char)
    if char.isspace() or char in (ITEM, "】", "‼", "⁉") or (category in ("So", "Sk", "Cn") and char not in "°℃℉№^´"):
        return " "
    return "" if category[0] == "C" or category == "Me" or "\ufe00" <= char <= "\ufe0f" else char


def _fence(cursor: Cursor, char: str) -> Step:
    fence = cursor.run(_REPEATS[char], 0, 8)
    if len(fence) >= 3:
        return Step(len(fence), "\n", skip_through=re.compile(f"{fence}(?=[^{char}])"))
    return Step(len(fence), fence if fence == "~" else "")


def _emphasis(cursor: Cursor, char: str, last_visible_char: str) -> Step:
    marks = cursor.run(_REPEATS[char], 0, 8)
    before, after = cursor.previous, cursor.at(len(marks))
    if len(marks) > 1:
        return Step(len(marks))
    if char == "_" and before.isalnum() and after.isalnum():
        return Step(1, char)
    if char == "*" and (
        (before == after == " " and last_visible_char != "\n") or (before.isdigit() and after.isdigit())
    ):
        return Step(1, char)
    if before.isalnum():
        return Step(1)
    return Step(_direction_length(cursor, char, may_be_emphasis=last_visible_char.isalnum()) or 1)


def _direction_length(cursor: Cursor, closer: str, *, may_be_emphasis: bool = False) -> int:
    if not asides.may_open_direction(cursor.run(_LETTERS, 1, _NAME_CHARS)):
        return 0
    inner = cursor.run(_WORDS, 1, _DIRECTION_CHARS)
    is_direction = cursor.at(len(inner) + 1) == closer and asides.is_direction(inner, may_be_emphasis=may_be_emphasis)
    return len(inner) + 2 if is_direction else 0


def _image(cursor: Cursor) -> Step:
    if cursor.at(1) == "[":
        alt = cursor.run(_IN_BRACKETS, 2, _BRACKET_CHARS)
        if cursor.starts("](", len(alt) + 2) and not (asides.is_citation(alt) and cursor.previous.isalnum()):
            return _through_target(cursor, len(alt) + 3)
    return Step(1, "!")


def _bracket(cursor: Cursor, last_visible_char: str) -> Step:
    inner = cursor.run(_IN_BRACKETS, 1, _DIRECTION_CHARS)
    if cursor.at(len(inner) + 1) != "]":
        return Step(1)
    if f"[{inner}]" == MARKER:
        return Step(len(MARKER), MARKER)
    after = cursor.at(len(inner) + 2)
    if last_visible_char == "\n" and after == ":":
        return Step(1, skip_through=LINE_END)
    is_checkbox = last_visible_char == ITEM and inner in (" ", "x", "X")
    if is_checkbox or asides.is_citation(inner) or (after != "(" and asides.is_direction(inner)):
        return _through_target(cursor, len(inner) + 2) if after == "(" else Step(len(inner) + 2)
    return Step(1)


def _after_label(cursor: Cursor) -> Step:
    if cursor.at(1) == "(":
        return _through_target(cursor, 1)
    if cursor.at(1) == "[":
        reference = cursor.run(_NAME, 2, _NAME_CHARS)
        if cursor.at(len(reference) + 2) == "]":
            return Step(len(reference) + 3)
    return Step(1)


def _through_target(cursor: Cursor, start: int) -> Step:
    target = _LINK_TARGET.match(cursor.run(_UNSPACED, start, _BRACKET_CHARS))
    return Step(start + target.end()) if target else Step(start, skip_through=_LONG_LINK_TARGET_END)


def _tag(cursor: Cursor) -> Step:
    if cursor.starts("<!--"):
        return Step(4, skip_through=_COMMENT_END)
    start = 2 if cursor.at(1) in ("/", "|") else 1
    if not cursor.at(start).isalpha():
        return Step(1, "<")
    name = cursor.run(_NAME, start, _NAME_CHARS).lower()
    rest = cursor.run(_IN_TAG, start + len(name), _BRACKET_CHARS)
    is_closed = len(rest) == _BRACKET_CHARS or cursor.at(start + len(name) + len(rest)) == ">"
    # "a<b and c>d" has no attribute in it.
    if not is_closed or not (rest.strip() in ("", "/", "|") or "=" in rest or rest.startswith("://")):
        return Step(1, "<")
    if start == 1 and name in _HIDDEN_ELEMENTS and not rest.endswith("/"):
        return Step(1, "\n", skip_through=_HIDDEN_ELEMENTS[name])
    gap = "\n" if _BLOCK_ELEMENTS.fullmatch(name) else " " if name in ("td", "th") else ""
    return Step(1, gap, skip_through=_TAG_END)
