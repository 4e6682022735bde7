"""Finds a local server's model, and tries out what it can do."""

import asyncio
import time
from dataclasses import replace
from typing import Any

import grpc
import httpx
import structlog

from myra_llm.engine import ReplyError
from myra_llm.named_models import NamedModel
from myra_llm.reasoning import ReasoningFilter
from myra_llm.remote.engine import ListedModel, RemoteEngine
from myra_llm.remote.refusal import RefusalError
from myra_llm.remote.server import NotUpError, Server, find_model
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_llm.warm_up import warm_up
from myra_service.errors import SetupError

PROBE_INTERVAL_S = 1

# vLLM and llama.cpp heed the first, and Ollama and LM Studio the second. A server may ignore either or refuse it, and
# Ministral refuses both, so each server gets the most that it accepts.
_BY_TEMPLATE: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": False}}
_BY_EFFORT: dict[str, Any] = {"reasoning_effort": "none"}
_THINKING_SWITCHES = (_BY_TEMPLATE | _BY_EFFORT, _BY_TEMPLATE, _BY_EFFORT)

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
    for name in (wanted, SERVED_NAME):
        if name and (model := find_model(models, name)):
            return model
    if len(models) == 1:
        return models[0]
    raise server.lacks(wanted or SERVED_NAME, models)


async def _first_reply(engine: RemoteEngine) -> tuple[RemoteEngine, str]:
    for switches in _THINKING_SWITCHES if engine.takes_vllm_fields else ():
        switched = replace(engine, thinking_switches=switches)
        try:
            return switched, await warm_up(switched)
        except RefusalError as refusal:
            if refusal.code != grpc.StatusCode.INVALID_ARGUMENT:
                raise
    return engine, await warm_up(engine)


async def _warmed_up(engine: RemoteEngine) -> RemoteEngine:
    engine, text = await _first_reply(engine)
    if not ReasoningFilter().feed(text):
        log.warning("the model still thinks before it answers, which delays every reply", model=engine.model.id)
    if engine.calls_tools:
        try:
            await warm_up(engine, offers_a_tool=True)
        except ReplyError as error:
            # vLLM with no tool parser refuses with 400, and llama.cpp with 500.
            if error.code not in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.INTERNAL):
                raise
            log.warning("the server refuses tools", model=engine.model.id, server_said=_said(error) or error.reason)
            engine = replace(engine, calls_tools=False)
    return engine


def _said(error: ReplyError) -> str:
    return error.message if isinstance(error, RefusalError) else ""


async def _tried_out(server: Server, engine: RemoteEngine) -> RemoteEngine:
    try:
        engine = await _warmed_up(engine)
    except ReplyError as error:
        said = _said(error) and f" It said: {_said(error).removesuffix('.')}."
        raise SetupError(
            f"The model {engine.model.id} at {server.client.base_url} failed a first request. {error.reason}{said} "
            f"Check {server.model_setting}, {server.key_setting} and the server's log."
        ) from None
    log.info(
        "server found",
        model=engine.model.id,
        thinking_switches=list(engine.thinking_switches),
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
