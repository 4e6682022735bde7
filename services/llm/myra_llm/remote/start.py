"""Finds a local server's model, and tries out what it can do."""

import asyncio
import time
from dataclasses import replace

import grpc
import httpx
import structlog

from myra_llm.engine import ReplyError
from myra_llm.named_models import NamedModel
from myra_llm.remote.engine import ListedModel, RemoteEngine
from myra_llm.remote.refusal import RefusalError
from myra_llm.remote.server import NotUpError, Server
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_llm.warm_up import warm_up
from myra_service.errors import SetupError

PROBE_INTERVAL_S = 1
# Enough for the sentence in an error's body, and short enough for one line.
_QUOTED_CHARACTERS = 240

log = structlog.get_logger()


async def _wait_for_models(server: Server, wait_s: float) -> list[ListedModel]:
    deadline_s = time.monotonic() + wait_s
    while True:
        try:
            return await server.models()
        except NotUpError:
            if time.monotonic() >= deadline_s:
                raise
        await asyncio.sleep(PROBE_INTERVAL_S)


def _choose(server: Server, models: list[ListedModel], wanted: str | None) -> ListedModel:
    by_name = {model.id: model for model in models}
    for name in (wanted, SERVED_NAME):
        if name in by_name:
            return by_name[name]
    if len(models) == 1:
        return models[0]
    raise server.lacks(wanted or SERVED_NAME, list(by_name))


async def _warmed_up(engine: RemoteEngine) -> RemoteEngine:
    engine = replace(engine, takes_thinking_switch=engine.takes_vllm_fields)
    try:
        await warm_up(engine)
    except RefusalError as refusal:
        if refusal.code != grpc.StatusCode.INVALID_ARGUMENT or not engine.takes_thinking_switch:
            raise
        # Mistral's tokenizers refuse every argument to a template.
        engine = replace(engine, takes_thinking_switch=False)
        await warm_up(engine)
    if engine.calls_tools:
        try:
            await warm_up(engine, offers_a_tool=True)
        except ReplyError as error:
            # vLLM with no tool parser refuses with 400, and llama.cpp with 500.
            if error.code not in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.INTERNAL):
                raise
            engine = replace(engine, calls_tools=False)
    return engine


async def _tried_out(server: Server, engine: RemoteEngine) -> RemoteEngine:
    try:
        engine = await _warmed_up(engine)
    except ReplyError as error:
        # A refusal of the key may quote the key.
        body = error.body if isinstance(error, RefusalError) and error.status not in (401, 403) else ""
        said = body and f" It said: {body[:_QUOTED_CHARACTERS]}."
        raise SetupError(
            f"The model {engine.model.id} at {server.client.base_url} failed a first request. {error.reason}{said} "
            f"Check {server.model_setting}, {server.key_setting} and the server's log."
        ) from None
    log.info(
        "server found",
        model=engine.model.id,
        takes_thinking_switch=engine.takes_thinking_switch,
        calls_tools=engine.calls_tools,
    )
    return engine


async def connect(client: httpx.AsyncClient, settings: LlmSettings) -> RemoteEngine:
    server = Server(client)
    model = _choose(server, await _wait_for_models(server, settings.llm_wait_s), settings.llm_model)
    return await _tried_out(server, RemoteEngine(client, model, takes_vllm_fields=True, calls_tools=True))


async def connect_named(server: Server, name: str, named: NamedModel) -> RemoteEngine:
    model = await server.require_listed(named.model or name)
    return await _tried_out(server, RemoteEngine(server.client, model, named.takes_vllm_fields, named.tools))
