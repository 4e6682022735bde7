"""The `MYRA_*` variables of the vLLM that `up` starts."""

import shlex
from typing import Annotated

from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode

from myra_service.settings import CacheSettings

Words = Annotated[
    list[str], NoDecode, BeforeValidator(lambda text: shlex.split(text) if isinstance(text, str) else text)
]


class VllmSettings(CacheSettings):
    vllm: bool = Field(False, description="Whether `up` starts vLLM when MYRA_LLM_URL names no server.")
    vllm_command: Words = Field([], description="Starts a vLLM of your own, such as `vllm serve`. Options are added.")
    vllm_args: Words = Field([], description="Further options. They come last, and so override ours.")
    vllm_gpu_share: float = Field(0.7, gt=0, le=1, description="Of the card's memory. Whisper needs some of the rest.")
    vllm_context_tokens: int = Field(8192, ge=64, description="Holds the longest history that the gateway sends.")
    llm_model: str = "mistralai/Ministral-3-8B-Instruct-2512"
    llm_url: str | None = None

    @property
    def is_wanted(self) -> bool:
        return self.vllm and not self.llm_url
