"""From the link that `up` prints to a spoken answer, with a recording as the microphone and nothing faked."""

import os
import re

import numpy as np
import pytest
import soundfile
from playwright.async_api import expect

from myra_bench.recordings import load_recordings
from tests.support.speech import RATE, silence, spoken
from tests.web.browser import open_tab

pytestmark = pytest.mark.asyncio(loop_scope="session")

# Notes every caption, since one may be gone again before a test looks.
CAPTIONS = """window.captions = [];
new MutationObserver(() => captions.push(...[...document.querySelectorAll(".caption")].map((each) => each.textContent)))
    .observe(document, { childList: true, subtree: true });"""


@pytest.fixture
def question(request, voice_path):
    """A person's, where the recordings are at hand, and a word of it."""
    if os.environ.get("MYRA_TEST_DATA"):
        recordings = load_recordings(request.getfixturevalue("speech_dir"), "commands")
        return next(each for each in recordings if each.path.stem == "en_svq_5_clean").pcm(), "dogs"
    return spoken(voice_path, "What is the capital of France?"), "France"


async def test_a_spoken_question_is_captioned_answered_aloud_and_kept(browser, microphone, real_stack, question):
    pcm, word = question
    # The file plays in a loop, so the silence is longer than any test.
    soundfile.write(microphone, np.frombuffer(pcm + silence(400), np.int16), RATE)
    link = f"{real_stack.url}/#token={real_stack.token}"
    async with open_tab(browser, link, script=CAPTIONS, reduced_motion="no-preference") as tab:
        await tab.press("voice.start")
        await expect(tab.page.locator(".latency")).to_be_visible(timeout=120_000)
        assert any(word in caption for caption in await tab.page.evaluate("captions"))
        await tab.until("spy.sounds.some((sound) => sound.ended && sound.peak > 0.05)")
        await expect(tab.page.locator(".facts")).to_contain_text("Myra model", timeout=120_000)

        await tab.page.reload()
        async with real_stack.client() as client:
            asked, answer = (await client.conversation(tab.page.url.partition("#c=")[2])).messages
        assert word in asked.content
        await expect(tab.messages).to_have_count(2)
        await expect(tab.messages.first).to_have_text(asked.content)
        await expect(tab.messages.last).to_contain_text(re.search(r"[A-Za-z][A-Za-z ]+", answer.content)[0])
