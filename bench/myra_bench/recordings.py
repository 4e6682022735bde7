"""A folder of recordings, described by its `manifest.jsonl`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from myra_client import read_audio
from myra_service.errors import SetupError

RATE = 16000
MANIFEST = "manifest.jsonl"
KINDS = ("commands", "pauses", "sentences", "short", "other_language", "noise")
# Half of the longest session, which leaves time for the answer.
_MAX_SECONDS = 300


class _Row(BaseModel, str_strip_whitespace=True):
    file: str
    kind: str
    lang: str | None = Field(None, validation_alias=AliasChoices("lang", "language"))
    text: str | None = None
    text_origin: str | None = None
    licence: str | None = None
    credit: str | None = None
    speaker: str | int | None = None
    corpus: str | None = None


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
    # Unnamed speakers of one corpus count as one, since they may be.
    speaker: str | None = None

    @property
    def reference(self) -> str | None:
        """The text, if it can be scored against."""
        return self.text if self.text_origin == "prompt" else None

    def pcm(self) -> bytes:
        """16 kHz mono, signed 16-bit."""
        return read_audio(self.path, _MAX_SECONDS)


def load_recordings(folder: Path, *kinds: str) -> list[Recording]:
    """In the manifest's order; of every kind if none is named."""
    manifest = folder / MANIFEST
    try:
        lines = manifest.read_text(encoding="utf-8-sig").split("\n")
    except (FileNotFoundError, NotADirectoryError):
        raise SetupError(f"{folder} has no {MANIFEST}. Name the folder that holds it and the recordings.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {manifest}: {error.strerror}. Make it a file that you may read.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{manifest} is not in UTF-8. Save it again with that encoding.") from None
    recordings = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"Line {number} of {manifest}"
        recording = _recording(folder, line, place)
        if kinds and recording.kind not in kinds:
            continue
        if not os.path.isfile(recording.path):  # noqa: PTH113  Path.is_file raises for a name that is too long.
            raise SetupError(f"{place} names {recording.path}, which is missing. Add it, or drop the line.")
        recordings.append(recording)
    return recordings


def _recording(folder: Path, line: str, place: str) -> Recording:
    try:
        row = _Row.model_validate_json(line)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"`{fault['loc'][0]}`: {fault['msg']}" if fault["loc"] else fault["msg"].replace("line 1 ", "")
        raise SetupError(
            f"{place} is wrong ({cause}). Make it one JSON object with `file` and `kind`, and with `lang`, `text` and "
            "`text_origin` where they are known."
        ) from None
    # A slip in either would silently leave the recording out, or have it heard in the wrong language.
    if row.kind.lower() not in KINDS:
        raise SetupError(f"{place} has the kind `{row.kind}`. Make it one of {', '.join(KINDS)}.")
    code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", (row.lang or "").lower())
    if row.lang and not code:
        raise SetupError(f"{place} has the language `{row.lang}`. Make it a code, such as en, de or fr.")
    return Recording(
        folder / row.file.replace("\\", "/"),
        row.kind.lower(),
        code[1] if code else None,
        row.text,
        row.text_origin and row.text_origin.lower(),
        row.licence,
        row.credit,
        row.corpus if row.speaker is None else str(row.speaker),
    )
