"""Frames through a chain of FFmpeg's filters."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

import av
import av.filter

from myra_gateway.pure.limits import SAMPLE_BYTES


def filtered(frames: Iterable[av.AudioFrame], *filters: tuple[str, str]) -> Iterator[av.AudioFrame]:
    """There is at least one frame, and all are of one kind. A filter is a name and its arguments."""
    frames = iter(frames)
    first, graph = next(frames), av.filter.Graph()
    source = graph.add_abuffer(format=first.format.name, layout=first.layout.name, sample_rate=first.sample_rate)
    graph.link_nodes(source, *itertools.starmap(graph.add, filters), graph.add("abuffersink")).configure()
    for frame in itertools.chain([first], frames, [None]):
        graph.push(frame)
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while isinstance(made := graph.pull(), av.AudioFrame):
                yield made


def plane_of(frame: av.AudioFrame, channel: int) -> bytes:
    """Of 16-bit samples, without the padding."""
    return bytes(frame.planes[channel])[: frame.samples * SAMPLE_BYTES]
