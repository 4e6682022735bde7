"""The TTS service's `MYRA_*` variables."""

import json
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints
from pydantic_settings import NoDecode

from myra_service.cpus import cpu_budget
from myra_service.settings import Port, ServiceSettings

# A sentence is too little work to share among more threads than this.
_MOST_USEFUL_THREADS = 4

Device = Literal["cpu", "cuda"]
Language = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]


def default_threads() -> int:
    return min(cpu_budget(), _MOST_USEFUL_THREADS)


def _from_commas_or_json(value: object) -> object:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else value.replace(",", " ").split()


class TtsSettings(ServiceSettings):
    port: Port = 50052
    tts_voices: dict[Language, Annotated[str, StringConstraints(min_length=1)]] = Field(
        default_factory=dict, description="Language to a Piper voice's name, or to the path of its .onnx file."
    )
    required_languages: Annotated[list[Language], NoDecode, BeforeValidator(_from_commas_or_json)] = Field(
        default_factory=list, description="Languages without whose voices the service does not start."
    )
    tts_device: Device = "cpu"
    tts_threads: int = Field(default_factory=default_threads, ge=1, description="Threads that work on one clip.")
    tts_workers: int = Field(1, ge=1, description="Clips that are worked on at once.")
    tts_capacity: int = Field(32, ge=1, description="Clips at work or waiting, beyond which a call is refused.")
