"""Frames through a chain of FFmpeg's filters."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

import av
import av.filter

from myra_audio.pcm import SAMPLE_BYTES


class FilterChain:
    """A filter is a name and its arguments. All frames are of one kind."""

    def __init__(self, *filters: tuple[str, str]) -> None:
        self._filters = filters
        self._graph: av.filter.Graph | None = None

    def push(self, frame: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
        """None ends the audio, and brings out the rest."""
        if self._graph is None:
            if frame is None:
                return
            self._graph = self._graph_for(frame)
        self._graph.push(frame)
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while isinstance(made := self._graph.pull(), av.AudioFrame):
                yield made

    def _graph_for(self, frame: av.AudioFrame) -> av.filter.Graph:
        graph = av.filter.Graph()
        source = graph.add_abuffer(format=frame.format.name, layout=frame.layout.name, sample_rate=frame.sample_rate)
        graph.link_nodes(source, *itertools.starmap(graph.add, self._filters), graph.add("abuffersink")).configure()
        return graph


def filtered(frames: Iterable[av.AudioFrame], *filters: tuple[str, str]) -> Iterator[av.AudioFrame]:
    chain = FilterChain(*filters)
    for frame in itertools.chain(frames, [None]):
        yield from chain.push(frame)


def plane_of(frame: av.AudioFrame, channel: int) -> bytes:
    """Of 16-bit samples, without the padding."""
    return bytes(frame.planes[channel])[: frame.samples * SAMPLE_BYTES]
