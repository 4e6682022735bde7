"""Printing text that others wrote."""

import contextlib
import re
from typing import Any

from rich.console import Console

ERROR_PREFIX = "myra-voice: "


class _Notes(Console):
    """Standard error is often a log, and a full disk there must not end the command."""

    def print(self, *objects: Any, **options: Any) -> None:
        with contextlib.suppress(OSError):
            super().print(*objects, **options)


# Never markup, and never wrapped: a message stays one line, and a name stays text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _Notes(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def one_line(text: str) -> str:
    """Without line breaks, and without the control characters that would command a terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()
