"""The connection to a server, and its list of models."""

import asyncio
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx
from pydantic import BaseModel, HttpUrl, SecretStr, ValidationError

from myra_llm.remote.engine import ListedModel
from myra_service.errors import SetupError, first_line

# The longest wait for a reply's first byte, and between its chunks.
MAX_SILENCE_S = 120
# For a connection, and for the list of models: neither waits for inference.
PROMPT_ANSWER_S = 5


class _Listing(BaseModel):
    # Null from an Ollama that has no model yet.
    data: list[ListedModel] | None


class NotUpError(SetupError):
    """A fault that a server has while it starts."""


def find_model(listed: list[ListedModel], name: str) -> ListedModel | None:
    """Ollama lists a name that has no tag as NAME:latest, and takes it in any case."""
    spellings = (name.casefold(), f"{name.casefold()}:latest")
    matches = [model for model in listed if model.id.casefold() in spellings]
    return min(matches, key=lambda model: model.id != name, default=None)


def http_client(
    url: str,
    api_key: SecretStr | None,
    proxy: HttpUrl | None = None,
    *,
    socket_file: Path | None = None,
    tls: ssl.SSLContext | None = None,
) -> httpx.AsyncClient:
    # The bounds count bytes as they arrive, and compression would also hold tokens back.
    headers = {"Accept-Encoding": "identity"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key.get_secret_value()}"
    return httpx.AsyncClient(
        base_url=url,
        headers=headers,
        timeout=httpx.Timeout(MAX_SILENCE_S, connect=PROMPT_ANSWER_S),
        # What users say goes to this URL and nowhere else.
        trust_env=False,
        follow_redirects=False,
        transport=httpx.AsyncHTTPTransport(
            # vLLM closes a connection after five idle seconds, at times just as it is used again. A new one is cheap.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            proxy=str(proxy) if proxy else None,
            uds=str(socket_file) if socket_file else None,
            # The system's authorities and SSL_CERT_FILE, because a server in the building often has a private one.
            verify=tls or ssl.create_default_context(),
        ),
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
        # With TLS 1.3, a refused client certificate shows at the first read, where httpx lets the error through.
        except (httpx.RequestError, ssl.SSLError, TimeoutError) as error:
            cause = first_line(error)
            raise NotUpError(f"Cannot reach {url}: {cause}. Check {self.url_setting}{self.if_starting}.") from None
        answered = f"{url} answered with status {response.status_code}"
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise SetupError(f"{answered}. Set {self.key_setting} to the server's key.")
        if response.is_server_error:
            raise NotUpError(f"{answered}. See the server's log{self.if_starting}.")
        try:
            return _Listing.model_validate_json(response.content).data or []
        except ValidationError:
            mend = f"Set {self.url_setting} to an OpenAI-compatible API"
            raise SetupError(f"{answered} and no list of models. {mend}.") from None

    async def require_listed(self, model_id: str) -> ListedModel:
        listed = await self.models()
        if model := find_model(listed, model_id):
            return model
        raise self.lacks(model_id, listed)

    def lacks(self, model_id: str, listed: list[ListedModel]) -> SetupError:
        names = ", ".join(model.id for model in listed)
        return SetupError(
            f"The server at {self.url_setting} has no model named {model_id}. "
            f"Set {self.model_setting} to one that it lists: {names or 'it lists none'}."
        )
