import numpy as np
import pytest

from myra_asr.dc_offset import DcBlocker
from tests.audio.files import tone

SOUND = np.frombuffer(bytes(3200) + tone(1, 300), "<i2")


@pytest.mark.parametrize("pcm", [SOUND.tobytes(), tone(1, 300)], ids=["after silence", "from the first sample"])
def test_audio_without_an_offset_passes_unchanged(pcm):
    assert DcBlocker().feed(pcm) == pcm


@pytest.mark.parametrize("offset", [600, -20000])
def test_an_offset_is_gone_within_a_tenth_of_a_second_however_the_audio_is_cut_up(offset):
    pcm, blocker = (SOUND + offset).tobytes(), DcBlocker()
    whole = DcBlocker().feed(pcm)
    assert np.abs(np.frombuffer(whole, "<i2") - SOUND)[1600:].max() < 100
    assert b"".join(blocker.feed(pcm[start : start + 642]) for start in range(0, len(pcm), 642)) == whole
