"""Plain text that remembers where it came from."""

from dataclasses import dataclass, field

# Stands before a list item's text. The markup reader lets no other bullet through.
ITEM = "•"


@dataclass
class Prose:
    """Words parted by single spaces, and a line break where a sentence must end."""

    parts: list[str] = field(default_factory=list)
    # For each character, its index in the model's text.
    offsets: list[int] = field(default_factory=list)
    last_char: str = "\n"
    last_visible_char: str = "\n"

    def copy(self, text: str, offset: int) -> None:
        self._add(text)
        self.offsets.extend(range(offset, offset + len(text)))

    def put(self, text: str, offset: int) -> None:
        """Adds text that stands for whatever is at `offset`."""
        if not text or (text == " " and self.last_char in " \n") or text == self.last_char == "\n":
            return
        self._add(text)
        self.offsets.extend([offset] * len(text))

    def take(self) -> tuple[str, list[int]]:
        taken = "".join(self.parts), self.offsets
        self.parts, self.offsets = [], []
        return taken

    def _add(self, text: str) -> None:
        self.parts.append(text)
        self.last_char = text[-1]
        self.last_visible_char = text.rstrip(" ")[-1:] or self.last_visible_char
