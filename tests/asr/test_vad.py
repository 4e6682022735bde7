import numpy as np
import pytest

from myra_asr.audio import from_pcm
from myra_asr.vad import FRAME_SAMPLES, VadStream
from tests.support.speech import RATE, silence


@pytest.fixture(scope="module")
def audio(say):
    return from_pcm(say("Please close the door.") + silence(0.7) + say("Thank you.") + bytes(202))


@pytest.fixture(scope="module")
def reference(audio):
    import torch
    from silero_vad import load_silero_vad

    return load_silero_vad().audio_forward(torch.from_numpy(audio), RATE)[0].numpy()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("chunk_samples", [7, 320, 511, 512, 513, 16000, 10**6])
def test_gives_the_probabilities_of_the_silero_package(vad, audio, reference, chunk_samples):
    stream = VadStream(vad)
    chunks = np.split(audio, range(chunk_samples, len(audio), chunk_samples))
    frames = [frame for chunk in chunks for frame in stream.feed(chunk)] + stream.finish()

    assert reference.min() < 0.05 and reference.max() > 0.95
    assert [frame.speech_probability for frame in frames] == pytest.approx(reference, abs=1e-3)
    assert sum(frame.samples for frame in frames) == len(audio)


def test_whole_frames_leave_nothing_to_finish(vad):
    stream = VadStream(vad)
    assert len(stream.feed(np.zeros(2 * FRAME_SAMPLES, np.float32))) == 2
    assert stream.finish() == []
