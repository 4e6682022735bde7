"""No word of a `local_only` conversation reaches a tool that is not local."""

import asyncio

import pytest

from tests.gateway.chat.scene import CONV, VOICE, ToolServer, never, post, shared
from tests.support.fake_services import tool_call
from tests.support.gateway import until

CALLS = [*tool_call("delete_note", {"note": 1}), *tool_call("ours", {"note": 2}, index=1)]


@pytest.fixture
async def server(gateway):
    async with ToolServer() as server:
        await server.register(gateway)
        await gateway.create("/tools", name="ours", description="Stays here.", url=server.url, local=True)
        yield server


@pytest.mark.parametrize("local_only", [True, False])
async def test_only_local_tools_are_offered_and_called_there(gateway, server, local_only):
    thread, _ = await shared(gateway, local_only=local_only)
    # It stays local only when it leaves its project.
    await gateway.admin.patch(f"/conversations/{thread}", json={"project_id": None})
    for headers in ({}, {VOICE: "en"}):
        gateway.llm.scripts.append(CALLS)
        await post(gateway, {CONV: thread} | headers)
    line = await gateway.call(thread)
    await until(lambda: gateway.llm.prepared)
    await line.ask()

    offers = {tuple(tool.name for tool in each.tools) for each in gateway.llm.requests + gateway.llm.prepared}
    assert offers == {("ours",) if local_only else ("delete_note", "ours")}
    assert [call["note"] for call in server.requests] == ([2] if local_only else [1, 2]) * 2


async def test_a_conversation_that_becomes_local_only_in_mid_answer_calls_no_other_tool(gateway, server):
    thread, _ = await shared(gateway)
    gateway.llm.scripts.append([goes_on := never(), *CALLS])
    answer = asyncio.create_task(post(gateway, {CONV: thread}))
    await until(lambda: gateway.llm.running)
    [project] = (await gateway.admin.get("/projects")).json()["items"]
    await gateway.admin.patch(f"/projects/{project['id']}", json={"local_only": True})
    goes_on.set()
    assert ((await answer).status_code, server.requests) == (200, [{"note": 2}])
