import asyncio
import os

import grpc
import pytest

from myra_protos.llm.v1 import llm_pb2, llm_pb2_grpc
from myra_service.drain import ask_to_drain, drainable
from myra_service.errors import SetupError
from myra_service.grpc_server import serving
from myra_service.ports import free_ports
from tests.support.fake_services import FakeLlm
from tests.support.stack import failure, run


async def test_the_command_gives_up_in_time_and_a_stop_then_ends_what_is_left():
    llm = FakeLlm()
    llm.script = ["Sure. ", asyncio.Event()]
    async with serving(llm.service) as port:
        channel = grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
        call = llm_pb2_grpc.LlmStub(channel).Generate(llm_pb2.GenerateRequest())
        await call.read()
        result = await asyncio.to_thread(run, "drain", "--timeout-s", 1, MYRA_PORT=port)
        assert (result.returncode, result.stdout) == (0, "Work is still open after 1 s. SIGTERM will end it.\n")
        assert llm.running
    assert await call.code() is grpc.StatusCode.UNAVAILABLE
    await channel.close()


def test_the_command_says_when_there_is_nothing_to_drain():
    [port] = free_ports(1)
    assert f"serves 127.0.0.1:{port}" in failure(run("drain", "--port", port))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
async def test_another_user_is_refused():
    drained, [port] = asyncio.Event(), free_ports(1)

    async def drain():
        drained.set()

    async with drainable(f"127.0.0.1:{port}", drain):
        if (child := os.fork()) == 0:
            try:
                os.setuid(65534)
                ask_to_drain(f"127.0.0.1:{port}", 20)
            except SetupError as error:
                os._exit(0 if "another user's" in str(error) else 1)
            finally:
                os._exit(2)
        assert (await asyncio.to_thread(os.waitpid, child, 0))[1] == 0
    assert not drained.is_set()
