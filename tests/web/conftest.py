"""The tests here share one browser, and so run in the session's event loop."""

import contextlib
import io

import pytest
import pytest_asyncio
import soundfile

from tests.support.fake_services import FakeTts
from tests.support.gateway import running_gateway
from tests.web.browser import babble, chromium, mp3, open_tab


@pytest.fixture(scope="session")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "microphone.wav"


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser(microphone):
    async with chromium(microphone) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="session")
async def stack():
    async with contextlib.AsyncExitStack() as stack:
        yield stack


@pytest_asyncio.fixture(loop_scope="session")
async def gateway(stack, tmp_path, monkeypatch):
    """Its fake voice gives real MP3, and the true length of it, by which duplex follows the playback."""
    synthesize = FakeTts.Synthesize

    async def with_length(*arguments):
        response = await synthesize(*arguments)
        with contextlib.suppress(soundfile.LibsndfileError):
            response.duration_ms = round(1000 * soundfile.info(io.BytesIO(response.audio)).duration)
        return response

    monkeypatch.setattr(FakeTts, "Synthesize", with_length)
    gateway = await stack.enter_async_context(running_gateway(tmp_path))
    gateway.tts.clip = lambda _: mp3(0.2)
    return gateway


@pytest.fixture
def visit(stack, gateway, browser, microphone):
    """Opens a sign-in link in a browser profile of its own."""
    soundfile.write(microphone, babble(), 16000)

    def visit(token=gateway.token, path="/", **options):
        return stack.enter_async_context(open_tab(browser, f"{gateway.url}{path}#token={token}", **options))

    return visit


@pytest_asyncio.fixture(loop_scope="session")
async def tab(visit):
    return await visit()
