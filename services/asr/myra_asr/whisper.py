"""Whisper's three stages on CTranslate2: encode once, then detect the language and read the text from that encoding."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from myra_asr.audio import RATE, Samples, in_samples
from myra_asr.settings import AsrSettings
from myra_service.errors import SetupError, first_line

# The decoder's 448 positions are half for the prompt and half for the text.
MAX_TOKENS = 224
_TIMESTAMP_SAMPLES = in_samples(20)

_FULL_WINDOW_SAMPLES = 30 * RATE
# With a shorter window, or less silence after the speech, Whisper misses the end and starts over.
_MIN_WINDOW_SAMPLES = 8 * RATE
_WINDOW_SILENCE_SAMPLES = 3 * RATE
# (mel bands, encoder width) of the multilingual models that lose nothing on a fitted window: tiny, base and small.
_SCORED_SHAPES = {(80, 384), (80, 512), (80, 768)}

# Whisper's features are not normalised, so quiet speech is raised to an ordinary level, by 30 dB at most.
_ORDINARY_PEAK = 0.5
_MAX_GAIN = 30


class Window(Enum):
    FITTED = auto()
    FULL = auto()


@dataclass(frozen=True)
class Reading:
    tokens: tuple[int, ...]
    mean_logprob: float
    no_speech_probability: float
    ran_out_of_tokens: bool
    # How far into the audio the text reaches, if Whisper said so.
    end_sample: int | None


class Whisper:
    def __init__(self, folder: Path, settings: AsrSettings) -> None:
        self._model = _load(folder, settings)
        self._core = self._model.model
        self._tokenizer = self._model.hf_tokenizer
        self._end_of_text: int = self._tokenizer.token_to_id("<|endoftext|>")
        self._first_timestamp: int = self._tokenizer.token_to_id("<|notimestamps|>") + 1
        self.languages = {code for code in self._model.supported_languages if self._ids(code) != [None]}

        width = self.encode(np.zeros(RATE, np.float32), Window.FITTED).shape[-1]
        scored = self._core.is_multilingual and (self._core.n_mels, width) in _SCORED_SHAPES
        fitted = scored if settings.asr_window == "auto" else settings.asr_window == "fitted"
        self.window = Window.FITTED if fitted else Window.FULL

    def encode(self, audio: Samples, window: Window) -> ctranslate2.StorageView:
        length = _FULL_WINDOW_SAMPLES
        if window is Window.FITTED:
            length = min(length, max(_MIN_WINDOW_SAMPLES, len(audio) + _WINDOW_SILENCE_SAMPLES))
        gain = max(1.0, _ORDINARY_PEAK / max(float(np.abs(audio).max()), _ORDINARY_PEAK / _MAX_GAIN))
        padded = np.pad(audio * gain, (0, length - len(audio)))
        return self._model.encode(self._model.feature_extractor(padded, padding=0))

    def detect(self, encoding: ctranslate2.StorageView) -> dict[str, float]:
        if not self._core.is_multilingual:
            return {"en": 1.0}
        return {token.strip("<|>"): probability for token, probability in self._core.detect_language(encoding)[0]}

    def read(self, encoding: ctranslate2.StorageView, language: str, hint: list[int], max_tokens: int) -> Reading:
        """`hint` is text that Whisper takes to have come before. Timestamps stay on: they tell it when to stop."""
        prompt = [*self._ids("startofprev"), *hint] if hint else []
        prompt += self._ids("startoftranscript", *([language, "transcribe"] if self._core.is_multilingual else []))
        (result,) = self._core.generate(
            encoding,
            [prompt],
            beam_size=1,
            # CTranslate2 writes the lesser of half of this, and what the prompt leaves of it.
            max_length=max(2 * max_tokens, len(prompt) - 1 + max_tokens),
            return_scores=True,
            return_no_speech_prob=True,
        )
        ids = result.sequences_ids[0]
        timed = bool(ids) and ids[-1] >= self._first_timestamp
        return Reading(
            tokens=tuple(token for token in ids if token < self._end_of_text),
            mean_logprob=result.scores[0],
            no_speech_probability=result.no_speech_prob,
            ran_out_of_tokens=len(ids) >= max_tokens,
            end_sample=(ids[-1] - self._first_timestamp) * _TIMESTAMP_SAMPLES if timed else None,
        )

    def tokens(self, text: str) -> list[int]:
        """Never a control token, whatever the text spells."""
        ids = self._tokenizer.encode(" " + text.strip(), add_special_tokens=False).ids if text.strip() else []
        return [token for token in ids if token < self._end_of_text]

    def text(self, tokens: tuple[int, ...]) -> str:
        return str(self._tokenizer.decode(tokens)).strip()

    def _ids(self, *names: str) -> list[int]:
        return [self._tokenizer.token_to_id(f"<|{name}|>") for name in names]


def _load(folder: Path, settings: AsrSettings) -> WhisperModel:
    device = settings.asr_device
    # Without this file faster-whisper would ask the hub for one.
    if not (folder / "tokenizer.json").is_file():
        raise SetupError(f"The ASR model {folder} has no tokenizer.json. Copy it there from the original model.")
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise SetupError("MYRA_ASR_DEVICE is cuda, but no GPU was found. Check the NVIDIA driver, or set it to cpu.")
    offered = ctranslate2.get_supported_compute_types(device)
    if settings.asr_compute_type not in {*offered, "auto", "default"}:
        raise SetupError(
            f"MYRA_ASR_COMPUTE_TYPE names a type that this {device} device lacks. "
            f"Set it to one of {', '.join(sorted(offered))}."
        )
    return WhisperModel(str(folder), device, compute_type=settings.asr_compute_type, cpu_threads=settings.asr_threads)


def load_fault(folder: Path, error: Exception) -> SetupError:
    """What an error from loading the model, or from its first decode, means to an operator."""
    cause = first_line(error)
    if "libcu" in cause:
        mend = "Install myra-voice[cuda] and put its libraries on LD_LIBRARY_PATH, or set MYRA_ASR_DEVICE=cpu."
    elif "CUDA" in cause or "cuBLAS" in cause:
        mend = "Check the NVIDIA driver and the GPU's free memory, or set MYRA_ASR_DEVICE=cpu."
    else:
        mend = "Delete it and run `myra-voice models pull`, or check MYRA_ASR_MODEL."
    return SetupError(f"The ASR model {folder} cannot be run: {cause}. {mend}")
