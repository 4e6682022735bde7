"""The stack's language model, behind the API that Pipecat speaks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import httpx

from myra_llm.llama_cpp.model_file import ModelFile
from myra_llm.llama_cpp.sampling import sampling_fields
from myra_llm.llama_cpp.server import LlamaServer
from myra_llm.llama_cpp.sizes import Sizes
from myra_llm.remote.server import http_client
from myra_llm.remote.start import connect
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_service.errors import SetupError
from myra_service.model_cache import Kind, ModelCache

_READ_S = 600


@dataclass(frozen=True)
class PeerLlm:
    url: str
    key: str
    model: str
    # The fields that make a request's sampling equal to the stack's.
    body: dict[str, Any]
    # Of a llama.cpp that is the peer's own.
    slots: int = 0

    async def read_ahead(self, system_prompt: str, *, in_every_slot: bool = False) -> None:
        """As the stack does when a call begins. It also takes the last call's question out of the cache."""
        if not self.slots:
            return
        messages = [{"role": "system", "content": system_prompt}, {"role": "user", "content": "."}]
        headers = {"Authorization": f"Bearer {self.key}"}
        async with httpx.AsyncClient(base_url=self.url, headers=headers, timeout=_READ_S, trust_env=False) as client:
            for slot in range(self.slots) if in_every_slot else [-1]:
                body = {"messages": messages, "max_tokens": 0, "id_slot": slot}
                (await client.post("chat/completions", json=body)).raise_for_status()


@contextlib.asynccontextmanager
async def peer_llm() -> AsyncIterator[PeerLlm]:
    """The stack's server, or else a llama.cpp server with the weights and threads of the built-in engine."""
    settings = LlmSettings.load()
    limit = {"max_tokens": settings.llm_max_tokens}
    if settings.llm_url:
        async with http_client(settings.llm_url, settings.llm_api_key) as client:
            remote = await connect(client, settings)
        body: dict[str, Any] = limit | {"temperature": settings.llm_temperature, "top_p": 1}
        body |= remote.thinking_switches
        key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none"
        yield PeerLlm(settings.llm_url, key, remote.model.id, body)
    elif settings.llm_model:
        path = ModelCache(settings.model_dir).require(Kind.GGUF, settings.llm_model)
        model = await asyncio.to_thread(ModelFile.read, path)
        sizes = Sizes.of(settings, model.context_tokens, model.path.stat().st_size)
        # At our low priority, the peer's own spinning threads would starve it.
        with contextlib.closing(await LlamaServer.start(model, sizes, settings, gives_way=False)) as server:
            body = limit | sampling_fields(settings.llm_temperature, top_p=1)
            yield PeerLlm(f"{server.url}/v1", server.key, SERVED_NAME, body, sizes.slots)
    else:
        raise SetupError("The peer needs the stack's language model. Set MYRA_LLM_MODEL or MYRA_LLM_URL.")
