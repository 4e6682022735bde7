"""A voice's neural network, on ONNX sessions of our own: Piper's call to it can be neither stopped nor sliced."""

import functools
import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from myra_service.errors import SetupError
from myra_tts import graph
from myra_tts.audio import Samples
from myra_tts.settings import Device

_CUDA = "CUDAExecutionProvider"
_PROVIDERS: dict[Device, tuple[str, dict[str, str]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # The default search times every algorithm again for each new length of input.
    "cuda": (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}),
}
_NO_CUDA = "Piper cannot use CUDA. Install onnxruntime-gpu and its libraries, or set MYRA_TTS_DEVICE=cpu."
# Failures reach us as exceptions. onnxruntime would also print each, and each cancel, between our JSON lines.
_LOG_FATAL_ONLY = 4
# A piece for a thread of its own is at least this many times as long as its margin.
_MARGINS_IN_A_PIECE = 12

# [1, channels, 1, time]
Frames = NDArray[np.float32]


@functools.cache
def _share_an_arena() -> None:
    """Fresh pages for every sentence nearly double its time. An arena keeps what the longest phrase needed, so all
    voices use the same one."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, None)


def _session(model: onnx.ModelProto, device: Device, threads: int) -> onnxruntime.InferenceSession:
    if device == "cuda" and _CUDA not in onnxruntime.get_available_providers():
        raise SetupError(_NO_CUDA)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _LOG_FATAL_ONLY
    options.intra_op_num_threads = threads
    # The recogniser and the language model need the cores that an idle thread would spin on.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    _share_an_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    # No two sentences have the same shape, so a plan for one would only take more memory.
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[_PROVIDERS[device]])
    # Without its libraries, onnxruntime carries on with the CPU.
    if device == "cuda" and _CUDA not in session.get_providers():
        raise SetupError(_NO_CUDA)
    # It keeps a second copy of the weights, only to start again on another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session


def run_options() -> onnxruntime.RunOptions:
    """Setting `terminate` on them, from any thread, makes the inference that has them raise."""
    options = onnxruntime.RunOptions()
    options.log_severity_level = _LOG_FATAL_ONLY
    return options


@dataclass(frozen=True)
class _Stage:
    session: onnxruntime.InferenceSession
    shape: graph.StageShape
    threads: int

    def run(self, frames: Frames, options: onnxruntime.RunOptions) -> Frames:
        """The fast kernels share out rows, and a sound is one row. So each thread gets a piece, in a batch."""
        upsampling, length = self.shape.upsampling, frames.shape[-1]
        margin = math.ceil(self.shape.reach / upsampling)
        count = max(1, min(self.threads, length // (_MARGINS_IN_A_PIECE * margin)))
        width = math.ceil((length + 2 * margin * (count - 1)) / count)
        starts = [min(index * (width - 2 * margin), length - width) for index in range(count)]
        batch = np.concatenate([frames[..., start : start + width] for start in starts])
        (pieces,) = self.session.run(None, {self.session.get_inputs()[0].name: batch}, options)
        joins = itertools.pairwise([0, *(start + margin for start in starts[1:]), length])
        kept = [
            piece[None, ..., (first - start) * upsampling : (last - start) * upsampling]
            for piece, start, (first, last) in zip(pieces, starts, joins, strict=True)
        ]
        return np.concatenate(kept, axis=-1)


@dataclass(frozen=True)
class Network:
    _encoder: onnxruntime.InferenceSession
    _stages: list[_Stage]

    @classmethod
    def load(cls, path: Path, device: Device, threads: int) -> Self:
        model = onnx.load(path, "protobuf")
        return cls(
            _session(graph.encoder(model), device, threads),
            [_Stage(_session(stage, device, threads), shape, threads) for stage, shape in graph.stages(model)],
        )

    @property
    def frame_samples(self) -> int:
        return math.prod(stage.shape.upsampling for stage in self._stages)

    def encode(self, inputs: dict[str, Any], options: onnxruntime.RunOptions) -> tuple[Frames, list[int]]:
        """Also gives the sample at which each phoneme id begins, and after those the phrase's length."""
        frames, durations = self._encoder.run(None, inputs, options)
        starts = np.cumsum([0, *durations.ravel()], dtype=np.int64) * self.frame_samples
        return frames[:, :, None], starts.tolist()

    def decode(self, frames: Frames, start_sample: int, end_sample: int, options: onnxruntime.RunOptions) -> Samples:
        """Equal to that slice of the whole. Each stage gets only the margin that it needs: the dear, late stages
        need hardly any."""
        start, end, length = start_sample, end_sample, frames.shape[-1] * self.frame_samples
        wanted = []
        for shape in (stage.shape for stage in reversed(self._stages)):
            length //= shape.upsampling
            start = max(0, (start - shape.reach) // shape.upsampling)
            end = min(length, math.ceil((end + shape.reach) / shape.upsampling))
            wanted.append((start, end))
        offset = 0
        for stage, (start, end) in zip(self._stages, reversed(wanted), strict=True):
            frames = stage.run(frames[..., start - offset : end - offset], options)
            offset = start * stage.shape.upsampling
        return frames.ravel()[start_sample - offset : end_sample - offset]
