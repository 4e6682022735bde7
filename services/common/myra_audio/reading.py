"""A file, to the PCM that the recogniser takes. Its kind is told from its bytes. Both calls block."""

import contextlib
import io
import os
from collections.abc import Generator, Iterator
from typing import BinaryIO

from myra_audio.errors import AudioTooLong, NoAudio, UnreadableAudio
from myra_audio.joined import parts_of
from myra_audio.mixing import mix_tracks
from myra_audio.pcm import SECOND_BYTES, swing
from myra_audio.stale_length import with_true_length
from myra_audio.track import FAULTS, Track, open_recording, tracks_of
from myra_audio.window import Window

# A peak of -50 dBFS, below which speech is lost anyway. An input with nothing plugged in hisses less.
_AUDIBLE_SWING = 200
# Each may have to be decoded to its end.
_MOST_TRACKS = 8

# Tracks that are played together.
Programme = list[Track]


def length_of(file: bytes | BinaryIO, limit_s: float) -> float:
    """About how many seconds it has. It decodes nothing, so a file that is too long is refused quickly."""
    length_s = padding_s = 0.0
    try:
        for programmes in _recordings(file):
            for track, *_ in programmes[:1]:
                padding_s += track.padding_s
                length_s += track.length_s(limit_s + padding_s - length_s)
                if length_s > limit_s + padding_s:
                    raise AudioTooLong
    except NoAudio:
        # Where the file is damaged is for `pcm_of` to say.
        if not length_s:
            raise
    return length_s


def pcm_of(file: bytes | BinaryIO, limit_s: float) -> Iterator[bytes]:
    """Frame by frame, so that no more is decoded than is asked for. While it looks for a track with sound it gives
    empty pieces, so that no step takes long."""
    given_bytes = 0
    try:
        for programmes in _recordings(file):
            programme = yield from _audible(programmes, limit_s)
            for pcm in mix_tracks([track.pcm() for track in programme]) if programme else ():
                given_bytes += len(pcm)
                if given_bytes > (limit_s + programme[0].padding_s) * SECOND_BYTES:
                    raise AudioTooLong
                yield pcm
    except (NoAudio, *FAULTS) as fault:
        if given_bytes:
            raise UnreadableAudio(f"is damaged after {given_bytes / SECOND_BYTES:.1f} seconds") from None
        if isinstance(fault, NoAudio):
            raise
    if not given_bytes:
        raise UnreadableAudio("has a sound track that is empty, or in a codec that cannot be read")


def _recordings(file: bytes | BinaryIO) -> Iterator[list[Programme]]:
    """For each recording in the file, what there is to hear. A player's choice comes first."""
    opened = io.BytesIO(file) if isinstance(file, bytes) else file
    for part, known_format in parts_of(Window(opened, 0, opened.seek(0, os.SEEK_END))):
        with open_recording(with_true_length(part), known_format) as container:
            tracks = sorted(tracks_of(container, part, known_format), key=lambda track: not track.is_default)
            # A screen recorder's MP4 has the microphone and the other party as two enabled tracks, which play together.
            # FFmpeg writes every track as an alternative to the others.
            is_layered = "mp4" in container.format.name and "Lavf" not in container.metadata.get("encoder", "")
        del tracks[_MOST_TRACKS:]
        layers = [each for each in tracks if is_layered and each.is_default and each.language == tracks[0].language]
        yield ([layers] if layers else []) + [[each] for each in tracks if each not in layers]


def _audible(programmes: list[Programme], limit_s: float) -> Generator[bytes, None, Programme]:
    """The first that is not silent throughout, or else the first."""
    for programme in programmes if programmes[1:] else ():
        searched_bytes = 0
        with contextlib.suppress(UnreadableAudio, *FAULTS):
            for pcm in mix_tracks([track.pcm() for track in programme]):
                if swing(pcm) > _AUDIBLE_SWING:
                    return programme
                searched_bytes += len(pcm)
                if searched_bytes > limit_s * SECOND_BYTES:
                    break
                yield b""
    return programmes[0] if programmes else []
