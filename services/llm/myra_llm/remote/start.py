"""Finds the server and its model, and keeps an eye on both."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator

import grpc
import httpx
import structlog
from pydantic import BaseModel, SecretStr, ValidationError

from myra_llm.engine import ReplyError
from myra_llm.remote.engine import ListedModel, RemoteEngine
from myra_llm.remote.refusal import RefusalError
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_llm.warm_up import warm_up
from myra_service.errors import SetupError, first_line

# The longest wait for a reply's first byte, and between its chunks.
MAX_SILENCE_S = 120
# For a connection, and for the list of models: neither waits for inference.
PROMPT_ANSWER_S = 5
PROBE_INTERVAL_S = 1
# Enough for the sentence in an error's body, and short enough for one line.
_QUOTED_CHARACTERS = 240

log = structlog.get_logger()


class _Listing(BaseModel):
    data: list[ListedModel]


class _NotUpError(SetupError):
    """A fault that a server has while it starts."""


def http_client(url: str, api_key: SecretStr | None) -> httpx.AsyncClient:
    # The bounds count bytes as they arrive, and compression would also hold tokens back.
    headers = {"Accept-Encoding": "identity"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key.get_secret_value()}"
    return httpx.AsyncClient(
        base_url=url,
        headers=headers,
        timeout=httpx.Timeout(MAX_SILENCE_S, connect=PROMPT_ANSWER_S),
        # vLLM closes a connection after five idle seconds, at times just as it is used again. A new one is cheap.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        # What users say goes to this URL and nowhere else.
        trust_env=False,
        follow_redirects=False,
        # The system's authorities and SSL_CERT_FILE, because a server in the building often has a private one.
        verify=ssl.create_default_context(),
    )


async def _listed_models(client: httpx.AsyncClient) -> list[ListedModel]:
    url = f"{client.base_url}models"
    try:
        async with asyncio.timeout(PROMPT_ANSWER_S):
            response = await client.get("models")
    except (httpx.RequestError, TimeoutError) as error:
        raise _NotUpError(
            f"Cannot reach {url}: {first_line(error)}. "
            "Check MYRA_LLM_URL, or raise MYRA_LLM_WAIT_S if the server is still starting."
        ) from None
    answered = f"{url} answered with status {response.status_code}"
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise SetupError(f"{answered}. Set MYRA_LLM_API_KEY to the server's key.")
    if response.is_server_error:
        raise _NotUpError(f"{answered}. See the server's log, or raise MYRA_LLM_WAIT_S if it is still starting.")
    try:
        return _Listing.model_validate_json(response.content).data
    except ValidationError:
        raise SetupError(f"{answered} and no list of models. Set MYRA_LLM_URL to an OpenAI-compatible API.") from None


async def _wait_for_models(client: httpx.AsyncClient, wait_s: float) -> list[ListedModel]:
    deadline_s = time.monotonic() + wait_s
    while True:
        try:
            return await _listed_models(client)
        except _NotUpError:
            if time.monotonic() >= deadline_s:
                raise
        await asyncio.sleep(PROBE_INTERVAL_S)


def _choose(models: list[ListedModel], wanted: str | None) -> ListedModel:
    by_name = {model.id: model for model in models}
    for name in (wanted, SERVED_NAME):
        if name in by_name:
            return by_name[name]
    if len(models) == 1:
        return models[0]
    raise SetupError(
        f"The server at MYRA_LLM_URL has no model named {wanted or SERVED_NAME}. "
        f"Set MYRA_LLM_MODEL to one that it lists: {', '.join(by_name) or 'it lists none'}."
    )


async def _warmed_up(client: httpx.AsyncClient, model: ListedModel) -> RemoteEngine:
    engine = RemoteEngine(client, model, takes_thinking_switch=True)
    try:
        await warm_up(engine)
    except RefusalError as refusal:
        if refusal.code != grpc.StatusCode.INVALID_ARGUMENT:
            raise
        # Mistral's tokenizers refuse every argument to a template.
        engine = RemoteEngine(client, model, takes_thinking_switch=False)
        await warm_up(engine)
    return engine


async def connect(client: httpx.AsyncClient, settings: LlmSettings) -> RemoteEngine:
    model = _choose(await _wait_for_models(client, settings.llm_wait_s), settings.llm_model)
    try:
        engine = await _warmed_up(client, model)
    except ReplyError as error:
        said = f" It said: {error.body[:_QUOTED_CHARACTERS]}." if isinstance(error, RefusalError) else ""
        raise SetupError(
            f"The model {model.id} at {settings.llm_url} failed a first request. {error.reason}{said} "
            "Check MYRA_LLM_MODEL, MYRA_LLM_API_KEY and the server's log."
        ) from None
    log.info("server found", model=model.id, takes_thinking_switch=engine.takes_thinking_switch)
    return engine


async def availability(client: httpx.AsyncClient, model_id: str) -> AsyncIterator[bool]:
    last_fault = None
    while True:
        await asyncio.sleep(PROBE_INTERVAL_S)
        try:
            is_listed = any(model.id == model_id for model in await _listed_models(client))
            fault = None if is_listed else f"The server no longer lists {model_id}."
        except SetupError as error:
            fault = str(error)
        if fault != last_fault:
            log.warning("server unavailable" if fault else "server available again", reason=fault)
            yield fault is None
        last_fault = fault
