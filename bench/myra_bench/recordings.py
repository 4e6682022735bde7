"""A folder of recordings, described by its `manifest.jsonl`."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from myra_client import read_audio
from myra_service.errors import SetupError

RATE = 16000
_MANIFEST = "manifest.jsonl"


class _Row(BaseModel):
    file: str
    kind: str
    lang: str | None = None
    text: str | None = None
    text_origin: str | None = None
    licence: str | None = None
    credit: str | None = None


@dataclass(frozen=True)
class Recording:
    path: Path
    kind: str
    language: str | None
    text: str | None
    # `prompt` means that the speaker read the text. Any other origin may be wrong about what was said.
    text_origin: str | None
    licence: str | None = None
    credit: str | None = None

    @property
    def reference(self) -> str | None:
        """The text, if it can be scored against."""
        return self.text if self.text_origin == "prompt" else None

    def pcm(self) -> bytes:
        """16 kHz mono, signed 16-bit."""
        return read_audio(self.path)


def load_recordings(folder: Path, *kinds: str) -> list[Recording]:
    """In the manifest's order; of every kind if none is named."""
    manifest = folder / _MANIFEST
    if not manifest.is_file():
        raise SetupError(f"{folder} has no {_MANIFEST}. Name the folder that holds it and the recordings.")
    recordings = []
    for number, line in enumerate(manifest.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = _Row.model_validate_json(line)
        except ValidationError:
            raise SetupError(
                f"Line {number} of {manifest} is wrong. Make it a JSON object with `file` and `kind`, and with "
                "`lang`, `text` and `text_origin` where they are known."
            ) from None
        if kinds and row.kind not in kinds:
            continue
        if not (folder / row.file).is_file():
            raise SetupError(
                f"Line {number} of {manifest} names {row.file}, which is missing. Add it, or drop the line."
            )
        recordings.append(
            Recording(folder / row.file, row.kind, row.lang, row.text, row.text_origin, row.licence, row.credit)
        )
    return recordings
