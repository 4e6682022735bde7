"""Finds a local server and its model, and tries out what they can do."""

import asyncio
import ssl
import time
from dataclasses import dataclass, replace
from typing import Self

import grpc
import httpx
import structlog
from pydantic import BaseModel, HttpUrl, SecretStr, ValidationError

from myra_llm.engine import ReplyError
from myra_llm.named_models import NamedModel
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


def http_client(url: str, api_key: SecretStr | None, proxy: HttpUrl | None = None) -> httpx.AsyncClient:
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
        proxy=str(proxy) if proxy else None,
        follow_redirects=False,
        # The system's authorities and SSL_CERT_FILE, because a server in the building often has a private one.
        verify=ssl.create_default_context(),
    )


@dataclass(frozen=True)
class Server:
    """With the words for its settings, so that a fault says what to mend."""

    client: httpx.AsyncClient
    url_setting: str = "MYRA_LLM_URL"
    key_setting: str = "MYRA_LLM_API_KEY"
    model_setting: str = "MYRA_LLM_MODEL"
    if_starting: str = ", or raise MYRA_LLM_WAIT_S if the server is still starting"

    @classmethod
    def named(cls, client: httpx.AsyncClient, name: str) -> Self:
        url, key, model = (f"{name}.{field} in MYRA_LLM_MODELS" for field in ("url", "api_key", "model"))
        return cls(client, url, key, model, if_starting="")

    async def models(self) -> list[ListedModel]:
        url = f"{self.client.base_url}models"
        try:
            async with asyncio.timeout(PROMPT_ANSWER_S):
                response = await self.client.get("models")
        except (httpx.RequestError, TimeoutError) as error:
            cause = first_line(error)
            raise _NotUpError(f"Cannot reach {url}: {cause}. Check {self.url_setting}{self.if_starting}.") from None
        answered = f"{url} answered with status {response.status_code}"
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise SetupError(f"{answered}. Set {self.key_setting} to the server's key.")
        if response.is_server_error:
            raise _NotUpError(f"{answered}. See the server's log{self.if_starting}.")
        try:
            return _Listing.model_validate_json(response.content).data
        except ValidationError:
            mend = f"Set {self.url_setting} to an OpenAI-compatible API"
            raise SetupError(f"{answered} and no list of models. {mend}.") from None

    async def require_listed(self, model_id: str) -> ListedModel:
        by_name = {model.id: model for model in await self.models()}
        if model_id not in by_name:
            raise self.lacks(model_id, list(by_name))
        return by_name[model_id]

    def lacks(self, model_id: str, listed: list[str]) -> SetupError:
        return SetupError(
            f"The server at {self.url_setting} has no model named {model_id}. "
            f"Set {self.model_setting} to one that it lists: {', '.join(listed) or 'it lists none'}."
        )


async def _wait_for_models(server: Server, wait_s: float) -> list[ListedModel]:
    deadline_s = time.monotonic() + wait_s
    while True:
        try:
            return await server.models()
        except _NotUpError:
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
