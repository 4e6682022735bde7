import numpy as np

from myra_asr.audio import RATE, from_pcm
from tests.support.speech import silence

SENTENCE = "I would like to book a table for four people on Friday evening, if you still have one by the window."
# For the sentence cut off after 0.5 s, 0.75 s and so on, with the same weights multiplied as floats.
EXACT = [0.02, 0.02, 0.74, 0.98, 0.39, 0.27, 0.43, 0.01, 0.79, 0.05, 0.34, 0.94, 0.1, 0.01, 0.01, 0.01, 0.02, 0.01]


def test_verdicts_do_not_depend_on_the_processor(turn_model, say):
    """Kernels that overflow, on x86 without VNNI, are off by 0.2 on average, and give 0.97 for the first."""
    samples = from_pcm(say(SENTENCE))
    cuts = [samples[: RATE * (2 + step) // 4] for step in range(len(EXACT))]
    verdicts = [turn_model.probability(np.concatenate([cut, from_pcm(silence(0.2))])) for cut in cuts]
    assert np.abs(np.subtract(verdicts, EXACT)).mean() < 0.1
