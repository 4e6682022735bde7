"""Where `transcribe` puts each transcript. Nothing that exists is replaced unasked."""

import os
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

import myra_client as myra
from myra_audio.subtitles import srt, vtt
from myra_service.errors import SetupError


class Format(StrEnum):
    TEXT = "text"
    SRT = "srt"
    VTT = "vtt"

    @property
    def suffix(self) -> str:
        return ".txt" if self is Format.TEXT else f".{self}"

    def of(self, segments: Sequence[myra.Segment]) -> str:
        if self is Format.TEXT:
            return " ".join(segment.text for segment in segments) + "\n"
        return srt(segments) if self is Format.SRT else vtt(segments)


def plan(recordings: Sequence[Path], out: str | None, asked: Format | None) -> tuple[Format, Sequence[Path | None]]:
    """Gives the format, and for each recording its file. None is standard output."""
    if out in (None, "-"):
        if recordings[1:] and asked in (Format.SRT, Format.VTT):
            raise SetupError("Each recording needs a subtitle file of its own. Give --out a folder, such as `--out .`")
        return asked or Format.TEXT, [None] * len(recordings)
    assert out is not None
    place = Path(out)
    named = next((each for each in Format if each.suffix == place.suffix.lower()), None)
    if place.is_dir() or out.endswith(("/", os.sep)) or (recordings[1:] and not named):
        wanted = asked or Format.TEXT
        targets = [place / name for name in _names(recordings, wanted)]
        try:
            place.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot make the folder {place}: {error.strerror}. Choose another --out.") from None
    elif recordings[1:]:
        raise SetupError(f"{place} can hold only one transcript. Give --out a folder.")
    elif asked and named and asked is not named:
        raise SetupError(f"--format {asked} does not fit the name {place}. Drop it, or change the name.")
    else:
        wanted, targets = asked or named or Format.TEXT, [place]
    for target in targets:
        if not os.access(target.parent, os.W_OK):
            raise SetupError(f"Cannot write {target}. Give --out a place in a folder that you may write to.")
        if target.exists() and any(each.exists() and target.samefile(each) for each in recordings):
            raise SetupError(f"A transcript would overwrite the recording {target}. Choose another --out.")
    return wanted, targets


def write(target: Path, text: str, *, overwrite: bool) -> None:
    """Leaves no part of a file behind that could pass for the whole."""
    with target.open("wb" if overwrite else "xb", buffering=0) as file:
        try:
            unwritten = memoryview(text.encode())
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
        except OSError:
            if target.is_file():
                target.unlink()
            raise


def _names(recordings: Sequence[Path], wanted: Format) -> list[str]:
    """Recordings that differ only in their endings keep them. Many file systems do not tell cases apart."""
    stems = Counter(each.stem.casefold() for each in recordings)
    names = [(each.name if stems[each.stem.casefold()] > 1 else each.stem) + wanted.suffix for each in recordings]
    taken: dict[str, Path] = {}
    for name, recording in zip(names, recordings, strict=True):
        if (other := taken.setdefault(name.casefold(), recording)) != recording:
            raise SetupError(f"{other} and {recording} would both become {name}. Transcribe them into two folders.")
    return names
