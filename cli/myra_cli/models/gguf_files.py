"""Picks one GGUF, with all its parts, among the files of a repository."""

import re
from collections import defaultdict

# Where the name asks for none, in order of preference.
_USUAL_QUANTISATIONS = ("Q4_K_M", "Q4_0", "Q8_0")
_ENDING = re.compile(r"(-\d{5}-of-\d{5})?\.gguf$")


class NoSuchGguf(Exception):
    """The message is the cause, as a clause."""


def gguf_files(listing: list[str], wanted: str) -> dict[str, str]:
    """`wanted` is a file, a quantisation or empty. Gives each file's name in the cache, and none for no GGUF at all."""
    models = defaultdict(list)
    for file in listing:
        if file.endswith(".gguf") and "mmproj" not in file.lower():  # That one is a vision encoder.
            models[_ENDING.sub("", file)].append(file)
    if not models and not wanted:
        return {}
    choices = [_ENDING.sub("", wanted)] if wanted else list(models) if len(models) == 1 else _USUAL_QUANTISATIONS
    for choice in choices:
        ending = re.compile(rf"(^|[-./]){re.escape(choice)}$", re.IGNORECASE)
        # The shortest, since a variant such as UD-Q4_0 ends in the same way.
        if name := min(filter(ending.search, models), key=len, default=None):
            # llama.cpp finds the other parts by their numbers.
            return {file: "model" + file.removeprefix(name) for file in models[name]}
    held = ", ".join(f"{name}.gguf" for name in sorted(models)) or "none"
    raise NoSuchGguf(f"it holds no GGUF for {' or '.join(choices)} (name one after a colon; it holds {held})")
