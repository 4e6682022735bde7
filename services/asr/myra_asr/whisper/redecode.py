"""Given two sentences, Whisper may write one and time it as both. A file has the time to read such a clip again."""

from dataclasses import replace

import numpy as np

from myra_asr.audio import RATE, Samples, in_samples
from myra_asr.engine import Job, Transcript
from myra_asr.language import Languages
from myra_asr.stages import Steps
from myra_asr.whisper.model import Whisper
from myra_asr.whisper.recogniser import Recognition

# Most speech has about four. A slow speaker only costs the second look.
_SPARSE_TOKENS_PER_S = 3
_TWO_SENTENCES_SAMPLES = in_samples(3000)
# A cut adds a full stop, and may double a word.
_GAIN = 1.2
_SPARE_TOKENS = 2
_STEP_SAMPLES = in_samples(20)
_PAUSE_STEPS = 8


def with_redecode(whisper: Whisper, job: Job) -> Steps[Transcript]:
    whole = yield from Recognition(whisper, job).final()
    clip, reading = job.clip, whole.reading
    if reading is None or clip.voiced_samples < _TWO_SENTENCES_SAMPLES:
        return whole
    if len(reading.tokens) * RATE >= _SPARSE_TOKENS_PER_S * clip.voiced_samples:
        return whole
    cut, alone = _quietest(job.audio), replace(job, languages=Languages(whole.language), context="")
    cut_sample = clip.audio_start_sample + cut
    before = replace(alone, clip=replace(clip, end_sample=cut_sample), audio=job.audio[:cut])
    after = replace(alone, clip=replace(clip, audio_start_sample=cut_sample), audio=job.audio[cut:])
    first = (yield from Recognition(whisper, before).final()).reading
    second = (yield from Recognition(whisper, after).final()).reading
    if not (first and second):
        return whole
    if len(tokens := first.tokens + second.tokens) < _GAIN * len(reading.tokens) + _SPARE_TOKENS:
        return whole
    mean_logprob = (first.mean_logprob * len(first.tokens) + second.mean_logprob * len(second.tokens)) / len(tokens)
    both = replace(reading, tokens=tokens, mean_logprob=mean_logprob, breaks=((len(first.tokens), cut),))
    return Transcript(whisper.text(tokens), whole.language, reading=both)


def _quietest(audio: Samples) -> int:
    """In the middle half."""
    steps = len(audio) // _STEP_SAMPLES
    sound = audio[: steps * _STEP_SAMPLES].reshape(steps, -1).std(axis=1)
    around = np.convolve(sound, np.ones(_PAUSE_STEPS), "same")
    return _STEP_SAMPLES * (steps // 4 + int(around[steps // 4 : 3 * steps // 4].argmin()))
