import numpy as np
import pytest

from myra_asr.dc_offset import DcBlocker
from tests.audio.files import tone

SOUND = np.frombuffer(bytes(3200) + tone(1, 300), "<i2")


def test_audio_without_an_offset_passes_unchanged():
    assert DcBlocker().feed(SOUND.tobytes()) == SOUND.tobytes()


@pytest.mark.parametrize("offset", [600, -20000])
def test_an_offset_is_gone_from_the_first_sample_however_the_audio_is_cut_up(offset):
    pcm, blocker = (SOUND + offset).tobytes(), DcBlocker()
    whole = DcBlocker().feed(pcm)
    assert np.abs(np.frombuffer(whole, "<i2") - SOUND).max() < 100
    assert b"".join(blocker.feed(pcm[start : start + 642]) for start in range(0, len(pcm), 642)) == whole
