"""The gateway's settings."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from myra_service.settings import CommaList, DataSettings, Port, ProcessSettings


def _address(text: str) -> str:
    if not re.fullmatch(r"(dns:///)?[\w.:\[\]-]+:\d{1,5}", text):
        raise ValueError("it must be HOST:PORT")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text):
        raise ValueError("an origin is a scheme and a host, such as https://voice.example.org")
    # As a browser writes it.
    return re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", text.lower().rstrip("/"))


def _sqlite_url(text: str) -> str:
    found = re.fullmatch(r"sqlite(?:\+aiosqlite)?:///(?!:memory:)(.+)", text)
    if not found:
        raise ValueError("it must name an SQLite file, as in sqlite:////var/lib/myra/myra.db")
    return f"sqlite+aiosqlite:///{found[1]}"


Address = Annotated[str, AfterValidator(_address)]


class GatewaySettings(ProcessSettings, DataSettings):
    port: Port = 8080
    database_url: Annotated[str, AfterValidator(_sqlite_url)] | None = None
    asr_addresses: CommaList[Address] = Field(["127.0.0.1:50051"], min_length=1)
    tts_address: Address = "127.0.0.1:50052"
    llm_address: Address = "127.0.0.1:50053"
    max_streams: int = Field(256, ge=1)
    allowed_origins: CommaList[Annotated[str, AfterValidator(_origin)]] = Field(default_factory=list)
    history_messages: int = Field(20, ge=1, validation_alias="AIG_BRIDGE_MAX_TURNS")
    history_bytes: int = Field(24_000, ge=1, validation_alias="AIG_BRIDGE_MAX_CHARS")

    @property
    def default_database(self) -> Path:
        return self.data_dir / "myra.db"
