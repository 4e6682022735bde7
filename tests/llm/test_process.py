import os
import subprocess
import sys

import grpc

from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.ports import free_ports
from tests.llm.running import DEADLINE_S, Llm, next_text, user
from tests.support import models


async def test_sigterm_during_a_reply_is_a_clean_exit(llm_path):
    (port,) = free_ports(1)
    variables = {"MYRA_LLM_MODEL": models.LLM, "MYRA_LLM_TEMPERATURE": "0", "MYRA_DRAIN_S": "0", "MYRA_PORT": str(port)}
    command = [sys.executable, "-c", "from myra_llm.main import main; main()"]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert '"ready"' in process.stderr.readline()
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel:
                call = Llm(channel).call(user("Tell me a long story."))
                assert await next_text(call)
                process.terminate()
                assert await call.code() != grpc.StatusCode.OK
            assert process.wait(DEADLINE_S) == 0
            assert "story" not in process.stderr.read()
        finally:
            process.kill()
