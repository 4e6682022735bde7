"""Finding the server and its model, and following its health."""

import pytest

from myra_llm.remote import start
from tests.llm.running import llm_service, setup_error, user
from tests.llm.scripted_server import status


@pytest.fixture(autouse=True)
def quick_probes(monkeypatch):
    monkeypatch.setattr(start, "PROBE_INTERVAL_S", 0.02)


@pytest.mark.parametrize(
    ("listed", "wanted", "chosen"),
    [
        (["myra", "big"], "big", "big"),
        (["big", "myra"], "absent", "myra"),
        (["big", "myra"], None, "myra"),
        (["big"], "absent", "big"),
        (["big"], None, "big"),
    ],
)
async def test_the_model_that_is_asked_for(server, listed, wanted, chosen):
    server.models = listed
    async with llm_service(llm_url=server.url, llm_model=wanted) as llm:
        await llm.ask(user("Hi"), model="myra")
    assert [body["model"] for body in server.requests] == [chosen] * 3


async def test_an_open_choice_lists_the_models(server):
    server.models = ["big", "small"]
    assert "MYRA_LLM_MODEL to one that it lists: big, small." in await setup_error(llm_url=server.url)


async def test_the_key(server):
    server.api_key = "right"
    error = await setup_error(llm_url=server.url, llm_api_key="mistaken", llm_wait_s=600)
    assert "MYRA_LLM_API_KEY" in error
    assert "mistaken" not in error
    async with llm_service(llm_url=server.url, llm_api_key="right") as llm:
        assert (await llm.ask(user("Hi"))).text == "Hello."


async def test_a_wrong_path_is_not_waited_for(server):
    error = await setup_error(llm_url=server.url.replace("/v1", "/api/v1"), llm_wait_s=600)
    assert "404" in error
    assert "MYRA_LLM_URL" in error


async def test_a_server_that_is_not_there(server):
    await server.stop()
    assert f"Cannot reach {server.url}" in await setup_error(llm_url=server.url, llm_wait_s=0.1)


async def test_a_server_that_is_starting_is_waited_for(server):
    def loading_once():
        server.listing = None
        yield from status(503)

    server.listing = loading_once()
    async with llm_service(llm_url=server.url, llm_wait_s=60) as llm:
        assert (await llm.ask(user("Hi"))).text == "Hello."


async def test_a_failed_warm_up_quotes_the_server(server):
    server.default = lambda body: status(400, {"error": {"message": "No chat template"}})
    assert "No chat template" in await setup_error(llm_url=server.url)


async def test_health_follows_the_server(server, relay):
    await relay.until_health("SERVING")
    await server.stop()
    await relay.until_health("NOT_SERVING")
    assert (await relay.failure(user("Hi"))).code().name == "UNAVAILABLE"
    await server.start()
    await relay.until_health("SERVING")
    assert (await relay.ask(user("Hi"))).text == "Hello."
    server.models = ["another"]
    await relay.until_health("NOT_SERVING")
