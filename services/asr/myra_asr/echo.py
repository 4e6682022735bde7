"""Takes what the speaker's device plays out of what its microphone hears.

The caller knows what is played, but only roughly when. So a voice is looked for in the played audio by correlation, and
from the delay found there a Wiener filter learns the way through the room. A stream with no echo is left untouched.
"""

import io

import av
import numpy as np

from myra_asr.audio import RATE, Samples, in_samples

# Where the echo is sought, around the position that the caller gave.
_EARLIEST, _LATEST = in_samples(-400), in_samples(1000)
# As much sound as it takes to confirm an onset.
_MATCH_SAMPLES = in_samples(96)
# Another voice's best match in a second of speech stays below this, and an echo's from a near loudspeaker above it.
_MATCHES = 0.55
# Above these, what else the sound holds is weaker than the echo, and much weaker.
_LITTLE_ELSE, _NOTHING_ELSE = 0.8, 0.97
# Under another voice, a match this close to the delay of a filter that works is the same echo by another path.
_SAME_PATH = in_samples(2)
# The filter covers the room's first reflections, and learns from about the last second.
_WINDOW = 4096
_MEMORY = 0.95
_LEARNING_SAMPLES = in_samples(300)
# Falls quickly, so that the newest sound counts.
_TAPER = np.concatenate([np.hanning(2 * (_WINDOW - 512))[: _WINDOW - 512], np.hanning(1024)[512:]])
# What is left of an echo is judged against its recent level, which falls as a room's reverberation does.
_DECAY = 0.75
# A voice must be this much louder than what the filter has been leaving, which lies between these shares of the echo.
_MARGIN = 3.0
_LEAST_LEFT, _MOST_LEFT = 0.04, 0.3
_TINY = 1e-9
# Bounds the work and the memory of one request. A clip is one sentence.
_LONGEST = 90 * RATE


def decode(audio: bytes) -> Samples:
    pieces, count = [np.zeros(0, np.float32)], 0
    resampler = av.AudioResampler("flt", "mono", RATE)
    try:
        with av.open(io.BytesIO(audio), "r", "mp3") as file:
            for frame in file.decode(audio=0):
                pieces += [each.to_ndarray()[0] for each in resampler.resample(frame)]
                if (count := count + frame.samples * RATE // frame.sample_rate) > _LONGEST:
                    break
    except av.FFmpegError:
        return pieces[0]
    return np.concatenate(pieces)


class Echo:
    def __init__(self) -> None:
        self._played: Samples = np.zeros(0, np.float32)
        self._played_from = 0
        self._heard: Samples = np.zeros(_WINDOW, np.float32)
        self._position = self._learnt_at = 0
        self._delay: int | None = None
        self._cross = np.zeros(_WINDOW // 2 + 1, np.complex128)
        self._power = np.zeros(_WINDOW // 2 + 1)
        self._level = 0.0
        self._left = _MOST_LEFT
        self._block_level = 0.0

    def expect(self, audio: Samples, start_sample: int, position: int) -> None:
        # After a pause or between two answers somebody has spoken, and the filter may have learnt from that.
        if len(audio) and (start_sample < position or not self.is_possible(position)):
            self._delay = None
        first = position - _LATEST - _WINDOW
        start_sample = min(max(start_sample, first - len(audio)), position + _LONGEST)
        before = self._read(first, max(first, start_sample))
        self._played, self._played_from = np.concatenate([before, audio[max(0, first - start_sample) :]]), first

    def is_possible(self, position: int) -> bool:
        return len(self._played) > 0 and position < self._played_from + len(self._played) + _LATEST

    def cancel(self, heard: Samples, end_sample: int) -> Samples:
        """Takes at most one of the VAD's frames."""
        self._heard, self._position = np.concatenate([self._heard[len(heard) :], heard]), end_sample
        if self._delay is None:
            return heard
        # What is played next is known, so the newest samples can lie well inside the window.
        end = end_sample - self._delay + _WINDOW // 4
        response = self._cross / (self._power + self._power.mean() / 1000 + _TINY)
        expected = np.fft.irfft(response * np.fft.rfft(self._read(end - _WINDOW, end)))[: -_WINDOW // 4][-len(heard) :]
        # Playback may have paused, or the volume changed.
        echo = expected * np.clip(heard @ expected / (expected @ expected + _TINY), 0, 1.5)
        self._block_level = max(self._block_level, float(echo.std()))
        cleaned: Samples = (heard - echo).astype(np.float32)
        return cleaned

    def explains(self, rms: float, *, is_voiced: bool) -> bool:
        """Whether the newest frame, of this level once cleaned, holds nothing but echo."""
        taken, self._block_level = self._block_level, 0.0
        self._level = max(taken, self._level * _DECAY)
        if rms < _MARGIN * self._left * self._level:
            if rms < taken:
                self._left = min(max(0.8 * self._left + 0.2 * rms / self._level, _LEAST_LEFT), _MOST_LEFT)
                self._learn()
            return True
        delay, match = self._search() if is_voiced else (0, 0.0)
        if match < _MATCHES:
            return False
        slack = _SAME_PATH if taken > rms / 2 and match < _LITTLE_ELSE else 0
        if self._delay is None or abs(delay - self._delay) > slack:
            self._delay, self._left, self._learnt_at = delay, _MOST_LEFT, self._position + _LEARNING_SAMPLES
            self._cross[:] = self._power[:] = 0
        self._learn()
        # Once the filter has learnt, what it leaves is somebody talking over the echo.
        if self._position > self._learnt_at and match < _NOTHING_ELSE:
            return False
        self._level = max(self._level, rms)
        return True

    def _search(self) -> tuple[int, float]:
        """The delay at which the newest sound is most like what was played, and how like, from 0 to 1."""
        # Differenced, because the low harmonics of any two vowels of one pitch are alike.
        heard = np.diff(self._heard[-_MATCH_SAMPLES - 1 :])
        played = np.diff(self._read(self._position - _MATCH_SAMPLES - _LATEST - 1, self._position - _EARLIEST))
        size, places = 1 << len(played).bit_length(), len(played) - len(heard) + 1
        products = np.fft.irfft(np.fft.rfft(played, size) * np.fft.rfft(heard, size).conj())[:places]
        sums = np.cumsum(np.square(np.pad(played, (1, 0)), dtype=np.float64))
        matches = np.abs(products) / np.sqrt((sums[len(heard) :] - sums[:places] + 1e-6) * (heard @ heard) + _TINY)
        best = int(matches.argmax())
        return _LATEST - best, float(matches[best])

    def _learn(self) -> None:
        assert self._delay is not None
        end = self._position - self._delay
        heard, played = (np.fft.rfft(_TAPER * each) for each in (self._heard, self._read(end - _WINDOW, end)))
        self._cross = _MEMORY * self._cross + heard * played.conj()
        self._power = _MEMORY * self._power + np.abs(played) ** 2

    def _read(self, start_sample: int, end_sample: int) -> Samples:
        """With silence where nothing was played."""
        audio = np.zeros(end_sample - start_sample, np.float32)
        known = self._played[max(0, start_sample - self._played_from) : max(0, end_sample - self._played_from)]
        offset = max(0, self._played_from - start_sample)
        audio[offset : offset + len(known)] = known
        return audio
