import pytest

from myra_llm.llama_cpp import server as llama_server
from tests.llm.running import llm_service
from tests.llm.scripted_server import ScriptedServer


@pytest.fixture(scope="module", autouse=True)
def fair_share_of_the_cores():
    """At its low priority, the model would get next to none while other tests run beside these."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(llama_server, "_NICENESS", 0)
        yield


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
