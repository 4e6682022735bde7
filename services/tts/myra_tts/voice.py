"""One Piper voice, which speaks a text in chunks."""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime
import soxr
from piper import PiperConfig, PiperVoice

from myra_service.errors import SetupError, first_line
from myra_tts.audio import Samples, audible_range, gain_for, levelled, to_pcm
from myra_tts.network import Frames, Network, run_options
from myra_tts.phrases import Phrase, Word, phrases
from myra_tts.settings import Device, default_threads

# A later chunk is as long as all before it together, so it is ready in time wherever speech is made faster than it is
# played. The longest bounds how long another call's first chunk waits for the worker, and keeps captions close.
FIRST_CHUNK_S = 0.3
LONGEST_CHUNK_S = 1.0
# For the gain. Digits are read in the voice's own language, and one sentence may be half as loud again as another.
_SAMPLE_TEXT = "Hello, 12 345. 4567. 1, 2, 3."


@dataclass(frozen=True)
class Chunk:
    pcm: bytes
    sample_rate: int
    # Those that begin in it, placed in samples since the start of the text.
    words: list[Word]
    is_last: bool


@dataclass(frozen=True)
class Voice:
    """Every method blocks, and may be called from several threads."""

    _piper: PiperVoice
    _network: Network
    _gain: float = 1

    @classmethod
    def load(cls, path: Path, device: Device = "cpu", threads: int | None = None) -> Self:
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
            # Piper only turns text into phoneme ids here, and needs no session for that.
            voice = cls(PiperVoice(None, config), Network.load(path, device, threads or default_threads()))
            # This also shows a model that does not match its settings.
            return replace(voice, _gain=gain_for(voice.steady()._sample()))
        except SetupError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise SetupError(
                f"The voice {path} cannot be loaded: {first_line(error)}. "
                "Delete it and run `myra-voice models pull`, or check MYRA_TTS_VOICES."
            ) from None

    def steady(self) -> Self:
        """Without Piper's noise, which varies each reading, and now and then turns a word into another."""
        config = replace(self._piper.config, noise_scale=0, noise_w_scale=0)
        return replace(self, _piper=replace(self._piper, config=config))

    @property
    def sample_rate(self) -> int:
        return self._piper.config.sample_rate

    def pcm(self, text: str, sample_rate: int = 16000) -> bytes:
        """Mono, signed 16-bit little-endian."""
        return b"".join(chunk.pcm for chunk in self.chunks(text, 1, sample_rate, run_options()))

    def phrases(self, text: str, speed: float) -> Iterator[Phrase]:
        return phrases(self._piper, text, speed)

    def chunks(self, text: str, speed: float, sample_rate: int, options: onnxruntime.RunOptions) -> Iterator[Chunk]:
        resampler = soxr.ResampleStream(self.sample_rate, sample_rate, 1) if sample_rate != self.sample_rate else None
        waiting: deque[Word] = deque()
        made = given = 0
        for phrase in self.phrases(text, speed):
            for samples, words, ends_phrase in self._speak(phrase, speed, made, options):
                made += len(samples)
                waiting += (_resampled(word, sample_rate, self.sample_rate) for word in words)
                is_last = ends_phrase and phrase.is_last
                pcm = to_pcm(resampler.resample_chunk(samples, is_last) if resampler else samples)
                given += len(pcm) // 2
                if pcm:
                    begun = sum(is_last or word.start < given for word in waiting)
                    yield Chunk(pcm, sample_rate, [waiting.popleft() for _ in range(begun)], is_last)

    def _speak(
        self, phrase: Phrase, speed: float, before: int, options: onnxruntime.RunOptions
    ) -> Iterator[tuple[Samples, list[Word], bool]]:
        """The phrase's samples, which follow `before` others, in slices. All its words come with the first, and the
        last is marked."""
        frames, id_starts = self._encode(phrase, speed, options)

        def sample_of(phoneme: int) -> int:
            return id_starts[len(self._piper.phonemes_to_ids(phrase.phonemes[:phoneme])) - 1]

        sounds = [index for index, phoneme in enumerate(phrase.phonemes) if phoneme.isalpha()]
        first_sound, last_sound, spoken = sample_of(sounds[0]), sample_of(sounds[-1]), sample_of(sounds[-1] + 1)
        pause, start, trimmed = round(phrase.pause_s / speed * self.sample_rate), 0, 0
        while start < id_starts[-1]:
            size_s = min(max((before + start - trimmed) / self.sample_rate, FIRST_CHUNK_S), LONGEST_CHUNK_S)
            end = max(start, first_sound) + round(size_s * self.sample_rate)
            # The silence to be trimmed lies in one slice at each end, with some sound beside it.
            is_last = end > last_sound - FIRST_CHUNK_S * self.sample_rate / 2
            end = id_starts[-1] if is_last else end
            samples = levelled(self._network.decode(frames, start, end, options), self._gain)
            audible_start, audible_end = audible_range(samples, self.sample_rate)
            if is_last:
                samples = np.pad(samples[: max(audible_end, spoken - pause - start, 1)], (0, pause))
            words = []
            if not start:
                samples, trimmed = samples[audible_start:], audible_start
                for word in phrase.words:
                    begins, ends = (before + max(0, sample_of(each) - trimmed) for each in (word.start, word.end))
                    words.append(replace(word, start=begins, end=ends))
            yield samples, words, is_last
            start = end

    def _encode(self, phrase: Phrase, speed: float, options: onnxruntime.RunOptions) -> tuple[Frames, list[int]]:
        config, ids = self._piper.config, self._piper.phonemes_to_ids(phrase.phonemes)
        inputs = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array([config.noise_scale, config.length_scale / speed, config.noise_w_scale], np.float32),
        }
        if config.num_speakers > 1:
            inputs["sid"] = np.array([config.default_speaker_id], np.int64)
        return self._network.encode(inputs, options)

    def _sample(self) -> Samples:
        options = run_options()
        encoded = (self._encode(phrase, 1, options) for phrase in self.phrases(_SAMPLE_TEXT, 1))
        return np.concatenate([self._network.decode(frames, 0, starts[-1], options) for frames, starts in encoded])


def _resampled(word: Word, to_rate: int, from_rate: int) -> Word:
    return replace(word, start=word.start * to_rate // from_rate, end=word.end * to_rate // from_rate)
