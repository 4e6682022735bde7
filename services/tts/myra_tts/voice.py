"""One Piper voice, on an ONNX session of our own."""

import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice

from myra_service.errors import SetupError, first_line
from myra_tts.audio import Clip, Samples, tidy
from myra_tts.phrases import Phrase, phrases
from myra_tts.settings import Device, default_threads

_CUDA = "CUDAExecutionProvider"
_PROVIDERS: dict[Device, tuple[str, dict[str, str]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # The default search times every algorithm again for each new length of input.
    "cuda": (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}),
}
_NO_CUDA = "Piper cannot use CUDA. Install onnxruntime-gpu and its libraries, or set MYRA_TTS_DEVICE=cpu."
# Failures reach us as exceptions. onnxruntime would also print each, and each cancel, between our JSON lines.
_LOG_FATAL_ONLY = 4


@functools.cache
def _share_an_arena() -> None:
    """Fresh pages for every sentence nearly double its time. An arena keeps what the longest phrase needed, so all
    voices use the same one."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, None)


def _session(path: Path, device: Device, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _LOG_FATAL_ONLY
    options.intra_op_num_threads = threads
    # The recogniser and the language model need the cores that an idle thread would spin on.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    _share_an_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    # No two sentences have the same shape, so a plan for one would only take more memory.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(path, options, providers=[_PROVIDERS[device]])


def run_options() -> onnxruntime.RunOptions:
    """Setting `terminate` on them, from any thread, makes the inference that has them raise."""
    options = onnxruntime.RunOptions()
    options.log_severity_level = _LOG_FATAL_ONLY
    return options


@dataclass(frozen=True)
class Voice:
    """Every method blocks, and may be called from several threads."""

    _piper: PiperVoice

    @classmethod
    def load(cls, path: Path, device: Device = "cpu", threads: int | None = None) -> Self:
        if device == "cuda" and _CUDA not in onnxruntime.get_available_providers():
            raise SetupError(_NO_CUDA)
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
            voice = cls(PiperVoice(_session(path, device, threads or default_threads()), config))
            # A model that does not match its settings shows only when it speaks.
            voice.pcm("Hello.")
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise SetupError(
                f"The voice {path} cannot be loaded: {first_line(error)}. "
                "Delete it and run `myra-voice models pull`, or check MYRA_TTS_VOICES."
            ) from None
        # Without its libraries, onnxruntime carries on with the CPU.
        if device == "cuda" and _CUDA not in voice._piper.session.get_providers():
            raise SetupError(_NO_CUDA)
        return voice

    def steady(self) -> Self:
        """Without Piper's noise, which varies each reading, and now and then turns a word into another."""
        config = replace(self._piper.config, noise_scale=0, noise_w_scale=0)
        return replace(self, _piper=replace(self._piper, config=config))

    @property
    def sample_rate(self) -> int:
        return self._piper.config.sample_rate

    def pcm(self, text: str, sample_rate: int = 16000) -> bytes:
        """Mono, signed 16-bit little-endian."""
        parts = [self.speak(phrase, 1, run_options()) for phrase in self.phrases(text, 1)]
        return Clip.join(parts, self.sample_rate).resampled(sample_rate).pcm()

    def phrases(self, text: str, speed: float) -> list[Phrase]:
        return phrases(self._piper, text, speed)

    def speak(self, phrase: Phrase, speed: float, options: onnxruntime.RunOptions) -> Samples:
        """Runs the session itself, because Piper's own call to it cannot be stopped."""
        config = self._piper.config
        # Piper would log each phoneme that the voice lacks, which is a part of what was said.
        ids = self._piper.phonemes_to_ids([each for each in phrase.phonemes if each in config.phoneme_id_map])
        inputs = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array([config.noise_scale, config.length_scale / speed, config.noise_w_scale], np.float32),
        }
        if config.num_speakers > 1:
            inputs["sid"] = np.array([config.default_speaker_id], np.int64)
        samples = self._piper.session.run(None, inputs, options)[0].ravel()
        return tidy(samples, self.sample_rate, phrase.pause_s / speed)
