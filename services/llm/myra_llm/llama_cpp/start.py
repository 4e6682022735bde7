"""Loads the built-in engine."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from pathlib import Path

import httpx

from myra_llm.control_tokens import ControlTokens
from myra_llm.engine import ReplyError
from myra_llm.llama_cpp.engine import LlamaEngine
from myra_llm.llama_cpp.model_file import ModelFile
from myra_llm.llama_cpp.prompt import Prompter
from myra_llm.llama_cpp.scheduler import Scheduler
from myra_llm.llama_cpp.server import LlamaServer
from myra_llm.llama_cpp.sizes import Sizes
from myra_llm.settings import LlmSettings
from myra_llm.warm_up import warm_up
from myra_service.errors import SetupError, first_line

# Counting tokens waits for no inference.
_COUNT_S = 60


@asynccontextmanager
async def built_in_engine(path: Path, settings: LlmSettings) -> AsyncIterator[LlamaEngine]:
    async with AsyncExitStack() as stack:
        try:
            model = await asyncio.to_thread(ModelFile.read, path)
            sizes = Sizes.of(settings, model.context_tokens, model.path.stat().st_size)
            server = stack.enter_context(closing(await LlamaServer.start(model, sizes, settings)))
            client = stack.enter_context(_client(server))
            abilities = client.get("/props").json()["chat_template_caps"]
            engine = LlamaEngine(
                model,
                sizes,
                Prompter(client, ControlTokens.exactly(model.control_tokens), sizes),
                stack.enter_context(closing(Scheduler(server, sizes))),
                calls_tools=abilities["supports_tools"] and abilities["supports_tool_calls"],
            )
            await warm_up(await stack.enter_async_context(aclosing(engine)))
        except (OSError, ValueError, ReplyError) as error:
            raise SetupError(
                f"The LLM model {path} cannot be run: {first_line(error)}. "
                "Check MYRA_LLM_MODEL, or delete the file and fetch it again with `myra-voice models pull`."
            ) from None
        yield engine


def _client(server: LlamaServer) -> httpx.Client:
    return httpx.Client(
        base_url=server.url,
        headers={"Authorization": f"Bearer {server.key}", "Content-Type": "application/json"},
        timeout=_COUNT_S,
        # An idle connection would hold one of the server's threads.
        transport=httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0), uds=server.socket_file),
        trust_env=False,
    )
