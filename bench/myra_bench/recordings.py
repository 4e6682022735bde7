"""A folder of recordings, described by its `manifest.jsonl`."""

from dataclasses import dataclass
from pathlib import Path

import av
from pydantic import BaseModel, ValidationError

from myra_service.errors import SetupError, first_line

RATE = 16000
_MANIFEST = "manifest.jsonl"


class _Row(BaseModel):
    file: str
    kind: str
    lang: str | None = None
    text: str | None = None
    text_origin: str | None = None


@dataclass(frozen=True)
class Recording:
    path: Path
    kind: str
    language: str | None
    text: str | None
    # `prompt` means that the speaker read the text. Any other origin may be wrong about what was said.
    text_origin: str | None

    @property
    def reference(self) -> str | None:
        """The text, if it can be scored against."""
        return self.text if self.text_origin == "prompt" else None

    def pcm(self) -> bytes:
        """16 kHz mono, signed 16-bit."""
        resampler = av.AudioResampler("s16", "mono", RATE)
        try:
            with av.open(str(self.path)) as container:
                frames = [out for frame in (*container.decode(audio=0), None) for out in resampler.resample(frame)]
        except (av.FFmpegError, IndexError) as error:
            raise SetupError(
                f"{self.path} cannot be read as audio: {first_line(error)}. Replace it, or take it out of {_MANIFEST}."
            ) from None
        return b"".join(frame.to_ndarray().tobytes() for frame in frames)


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
        recordings.append(Recording(folder / row.file, row.kind, row.lang, row.text, row.text_origin))
    return recordings
