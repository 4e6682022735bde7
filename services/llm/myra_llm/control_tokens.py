"""Keeps text from being read as a model's control tokens, by a zero-width space after each one's first character."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class ControlTokens:
    _first_character: re.Pattern[str]

    @classmethod
    def exactly(cls, tokens: Iterable[str]) -> Self:
        # Grouped, because some tokenizers have thousands, and each would be tried at every place in the text.
        endings = defaultdict(list)
        for token in tokens:
            endings[re.escape(token[0])].append(re.escape(token[1:]))
        return cls(re.compile("|".join(f"{first}(?={'|'.join(rest)})" for first, rest in endings.items()) or "(?!)"))

    def as_text(self, content: str) -> str:
        return self._first_character.sub("\\g<0>\u200b", content)

    def as_json_text(self, document: str) -> str:
        """Escapes are undone first: the server parses the document, and its template writes the characters out."""
        return self.as_text(json.dumps(json.loads(document or "{}"), ensure_ascii=False))


# For a server, whose tokenizer we cannot see: the shapes that the open model families use.
OF_ANY_MODEL = ControlTokens(
    re.compile(
        r"""
          <(?= [^\s<>]{0,64} [|｜_:] [^\s<>]{0,64} > )      # <|im_end|>, <｜User｜>, <start_of_turn>, <seed:eos>
        | <(?= /? (?:s|bos|eos|sop|eop|pad|unk|mask|think|unused\d+) > )
        | \[(?= /? (?:g?[A-Z][A-Z_]{2,40}) \] )             # [INST], [/SYSTEM_PROMPT], [gMASK]
        """,
        re.VERBOSE,
    )
)
