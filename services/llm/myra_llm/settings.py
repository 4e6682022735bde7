"""The LLM service's `MYRA_*` variables."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl, SecretStr, ValidationError

from myra_service.cpus import cpu_budget
from myra_service.settings import Port, ServiceSettings

SERVED_NAME = "myra"

# Beyond this many threads, a token waits for memory and not for the processor.
_MOST_USEFUL_THREADS = 8


def _default_threads() -> int:
    """One core is left to the speech service, which speaks the first sentence while the second is being written."""
    return max(1, min(cpu_budget() - 1, _MOST_USEFUL_THREADS))


def _base_url(text: str) -> str:
    expected = "it must be an http or https URL that ends in /v1"
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError(expected) from None
    if url.username or url.password:
        raise ValueError("it must hold no credentials, which belong in MYRA_LLM_API_KEY")
    base = str(url).removesuffix("/")
    if not base.endswith("/v1") or url.query or url.fragment or url.path == "/":
        raise ValueError(expected)
    return base


def _header_safe(key: SecretStr) -> SecretStr:
    # A key that was read from a file often ends in a line break.
    value = key.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", value):
        raise ValueError("it must be printable ASCII with no spaces")
    return SecretStr(value)


class LlmSettings(ServiceSettings):
    port: Port = 50053
    llm_model: str | None = Field(None, description="The model to embed or, beside a URL, to ask that server for.")
    llm_temperature: float = Field(0.3, ge=0, le=2)
    llm_max_tokens: int = Field(400, ge=1, description="The default is about two minutes of speech.")
    llm_capacity: int = Field(128, ge=1, description="Replies at work or waiting, beyond which a call is refused.")

    llm_url: Annotated[str, AfterValidator(_base_url)] | None = None
    llm_api_key: Annotated[SecretStr, AfterValidator(_header_safe)] | None = None
    llm_wait_s: float = Field(5, ge=0, description="How long to wait, at start, for the server to come up.")

    llm_device: Literal["cpu", "cuda"] = "cpu"
    llm_compute_type: str = "int8"
    llm_threads: int = Field(default_factory=_default_threads, ge=1, description="Threads that work on one reply.")
    llm_workers: int = Field(3, ge=1, description="Replies that the embedded engine writes at once. Each costs memory.")
    llm_context_tokens: int = Field(
        4096, ge=64, description="Caps the embedded model's context: a prompt's cost grows with its square."
    )
    llm_history_tokens: int = Field(
        768, ge=0, description="Caps the earlier messages that the embedded model sees: each slows every token."
    )
    llm_prepared_histories: int = Field(
        1,
        ge=0,
        description="Room for histories that are read ahead, counted in full ones. Several short ones share it.",
    )
