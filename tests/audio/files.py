"""16 kHz PCM, saved as recorders, phones, editors and FFmpeg save it."""

import io
import struct
import subprocess
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from av.stream import Disposition

from tests.support.programs import program

RATE = 16000


def tone(seconds, pitch_hz=440):
    return (8000 * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * RATE)) / RATE)).astype("<i2").tobytes()


def pitches(pcm):
    """Of each whole second's middle. Silence has 0."""
    seconds = np.frombuffer(pcm + bytes(RATE // 2), "<i2")
    middles = seconds[: len(seconds) // RATE * RATE].reshape(-1, RATE)[:, RATE // 4 : -RATE // 4]
    return [2 * int(np.abs(np.fft.rfft(each - each.mean())).argmax() * (each.std() > 100)) for each in middles]


def saved(pcm, container="wav", codec="pcm_s16le", rate=RATE, gains=(1,), **options):
    return tracks([pcm], container, codec, rate, gains, **options)


def tracks(sounds, container, codec, rate=RATE, gains=(1,), *, default=(), languages=None, live=False, options=None):
    """`live` writes as a browser or a pipe does, which cannot go back to put the length in."""
    file, layout = io.BytesIO(), {1: "mono", 2: "stereo", 4: "quad"}[len(gains)]
    with av.open(SimpleNamespace(write=file.write) if live else file, "w", container, options=options) as output:
        streams = [output.add_stream(codec, rate=rate, layout=layout) for _ in sounds]
        for index, stream in enumerate(streams):
            stream.disposition = Disposition.default if index in default else Disposition(0)
            stream.metadata.update({"language": languages[index]} if languages else {})
        for stream, pcm in zip(streams, sounds, strict=True):
            channels = np.outer(gains, np.frombuffer(pcm, "<i2") / 32768).astype("float32")
            frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
            frame.sample_rate, frame.pts = RATE, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def filmed(pcm, container, codec, *, muted=(), paused=()):
    """With a picture of noise. In the seconds that are `muted` there is no sound, and if `paused` no picture either."""
    file, random = io.BytesIO(), np.random.default_rng(0)
    with av.open(file, "w", container) as output:
        picture_codec = {"flv": "flv", "asf": "wmv2", "mpegts": "mpeg2video"}.get(container, "mpeg4")
        picture = output.add_stream(picture_codec, rate=5, width=64, height=64, pix_fmt="yuv420p")
        sound = output.add_stream(codec, rate=RATE, layout="mono", bit_rate=48000)
        for fifth, samples in enumerate(np.frombuffer(pcm, "<i2").reshape(-1, 1, RATE // 5)):
            if fifth // 5 not in paused:
                image = av.VideoFrame.from_ndarray(random.integers(256, size=(64, 64, 3), dtype="uint8"))
                image.pts = fifth
                output.mux(picture.encode(image))
            if fifth // 5 not in (*muted, *paused):
                frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
                frame.sample_rate, frame.pts = RATE, fifth * RATE // 5
                output.mux(sound.encode(frame))
        output.mux([*picture.encode(None), *sound.encode(None)])
    return file.getvalue()


def mp3(pcm, rate=44100, gains=(1,), **options):
    return saved(pcm, "mp3", "libmp3lame", rate, gains, **options)


def by_libsndfile(pcm, kind, subtype="PCM_16", **options):
    file = io.BytesIO()
    soundfile.write(file, np.frombuffer(pcm, "<i2"), RATE, subtype, format=kind, **options)
    return file.getvalue()


def with_stale_length(pcm, save, stated_s=1):
    """The header is the one that the recorder wrote after `stated_s`."""
    whole, early = save(pcm), save(pcm[: round(2 * RATE * stated_s)])
    return early + whole[len(early) :]


def with_offset(pcm, offset):
    return (np.frombuffer(pcm, "<i2") // 2 + offset).astype("<i2").tobytes()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def with_title(wav, title):
    """In whatever encoding `title` has."""
    at = wav.index(b"data")
    return chunk(b"RIFF", wav[8:at] + chunk(b"LIST", b"INFO" + chunk(b"INAM", title + b"\0")) + wav[at:])


def _picture(size):
    return b"\xff\xd8\xff\xe0" + np.random.default_rng(0).bytes(size)


def id3_cover(size=100_000):
    picture = b"\0image/jpeg\0\3\0" + _picture(size)
    frame = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 127 for shift in (21, 14, 7, 0)) + frame


def ape_cover(size=100_000):
    picture = b"cover.jpg\0" + _picture(size)
    item = struct.pack("<II", len(picture), 2) + b"Cover Art (Front)\0" + picture
    header, footer = (struct.pack("<8sIIII8x", b"APETAGEX", 2000, len(item) + 32, 1, flags << 29) for flags in (5, 4))
    return header + item + footer


ID3V1 = b"TAG" + "Réunion".encode("latin-1").ljust(125, b"\0")


def amr(pcm):
    """By a phone's encoder, with its silence suppression. PyAV has none."""
    command = [program("sox"), "-D", "-t", "s16", "-r", str(RATE), "-c", "1", "-", "-r", "8000", "-C", "7"]
    return subprocess.run([*command, "-t", "amr-nb", "-"], input=pcm, capture_output=True, check=True).stdout


def remuxed(file, container):
    copy = io.BytesIO()
    with av.open(io.BytesIO(file)) as source, av.open(copy, "w", container) as output:
        stream = output.add_stream_from_template(source.streams[0], opaque=True)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return copy.getvalue()
