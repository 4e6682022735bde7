import pytest

from tests.llm.running import llm_service
from tests.llm.scripted_server import ScriptedServer


@pytest.fixture
async def server():
    async with ScriptedServer(context_tokens=2048) as server:
        yield server


@pytest.fixture
async def relay(server):
    """The service in front of `server`, whose warm-up request is forgotten."""
    async with llm_service(llm_url=server.url, llm_capacity=2) as llm:
        server.requests.clear()
        yield llm
