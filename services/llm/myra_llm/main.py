"""The LLM process."""

import os
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from myra_llm.engine import Engine
from myra_llm.remote.start import availability, connect, http_client
from myra_llm.servicer import LlmServicer
from myra_llm.settings import LlmSettings
from myra_protos.llm.v1 import llm_pb2, llm_pb2_grpc
from myra_service.errors import SetupError
from myra_service.grpc_server import Service, run
from myra_service.model_cache import Kind, ModelCache

_NICENESS = 10
_FULL_NAME = llm_pb2.DESCRIPTOR.services_by_name["Llm"].full_name


@asynccontextmanager
async def load(settings: LlmSettings) -> AsyncIterator[Service]:
    def adder(engine: Engine) -> partial[None]:
        return partial(llm_pb2_grpc.add_LlmServicer_to_server, LlmServicer(engine, settings))

    if settings.llm_url:
        async with http_client(settings.llm_url, settings.llm_api_key) as client:
            remote = await connect(client, settings)
            yield Service(_FULL_NAME, adder(remote), partial(availability, client, remote.model.id))
    elif settings.llm_model:
        # A process that only relays has no use for CTranslate2's memory.
        from myra_llm.embedded.start import embed

        folder = ModelCache(settings.model_dir).require(Kind.LLM, settings.llm_model)
        async with aclosing(await embed(folder, settings)) as embedded:
            yield Service(_FULL_NAME, adder(embedded))
    else:
        raise SetupError(
            "No language model is set. Set MYRA_LLM_URL to an OpenAI-compatible server, or MYRA_LLM_MODEL to embed one."
        )


def main() -> None:
    settings = LlmSettings.load()
    if not settings.llm_url and settings.llm_device == "cpu":
        # On shared cores, the second sentence must not delay the synthesis of the first, or anybody's transcript.
        os.nice(_NICENESS)
    run("llm", settings, load(settings))
