"""The gateway's settings."""

import re
import socket
import ssl
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pydantic import AfterValidator, Field, SecretStr

from myra_service.ports import address
from myra_service.settings import CommaList, DataSettings, Port, ProcessSettings


def _address(text: str) -> str:
    if not re.fullmatch(r"(dns://[\w.:\[\]-]*/)?[\w.:\[\]-]+:\d{1,5}", text):
        raise ValueError("it must be HOST:PORT")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text):
        raise ValueError("an origin is a scheme and a host, such as https://voice.example.org")
    # As a browser writes it.
    return re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", text.lower().rstrip("/"))


def _is_server_and_name(place: str) -> bool:
    host = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d{1,5})?"
    found = re.fullmatch(rf"(?:[^@/#\[\]]*@)?({host}(?:,{host})*)(?:/[^@#]*)?", place)
    try:
        urlsplit(f"//{place}")
        return found is not None and all(urlsplit(f"//{each}").port != 0 for each in found[1].split(","))
    except ValueError:
        return False


def _database_url(text: str) -> str:
    """No message quotes it, since it may hold a password."""
    if found := re.fullmatch(r"sqlite(?:\+aiosqlite)?:///(?!:memory:)([^?]+)(?:\?.*)?", text):
        return f"sqlite:///{unquote(found[1])}"
    found = re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://([^?]*)\??(.*)", text.strip())
    if not found:
        raise ValueError("it must look like postgresql://USER@HOST:5432/NAME, or sqlite:////var/lib/myra/myra.db")
    place, query = found.groups()
    if not _is_server_and_name(place) or "@" in query:
        raise ValueError(
            "its host or port cannot be read. A password with @ / ? # [ or ] in it belongs in MYRA_DATABASE_PASSWORD"
        )
    options = dict(parse_qsl(query.replace("+", "%2B")))  # To libpq a plus is not a space.
    if options.get("sslrootcert") == "system":
        paths = ssl.get_default_verify_paths()
        options = {"sslmode": "verify-full"} | options | {"sslrootcert": paths.cafile or paths.openssl_cafile}
    if "sslrootcert" in options and "sslmode" not in options:
        raise ValueError("sslrootcert checks nothing without sslmode=verify-full")
    # The gateway has deadlines of its own, and asyncpg would pass these on to a server that does not know them.
    kept = {key: value for key, value in options.items() if not key.startswith(("connect_timeout", "keepalives"))}
    return f"postgresql://{place}{'?' if kept else ''}{urlencode(kept)}"


def _admin_token(token: SecretStr) -> SecretStr:
    # A Secret that was made from a file ends in a line break.
    text = token.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]{16,200}", text):
        raise ValueError("it must be 16 to 200 ASCII characters with no space, such as from `openssl rand -hex 32`")
    return SecretStr(text)


def _secret_key(key: SecretStr) -> SecretStr:
    if len(key.get_secret_value()) < 32:
        raise ValueError("each key must have 32 or more random characters, such as from `openssl rand -hex 32`")
    return key


Address = Annotated[str, AfterValidator(_address)]
Origin = Annotated[str, AfterValidator(_origin)]


class GatewaySettings(ProcessSettings, DataSettings):
    port: Port = 8080
    database_url: Annotated[str, AfterValidator(_database_url)] | None = Field(None, repr=False)
    database_password: SecretStr | None = None
    admin_token: Annotated[SecretStr, AfterValidator(_admin_token)] | None = None
    # The first encrypts, and all decrypt. With none, `secret_key_file` holds them.
    secret_key: CommaList[Annotated[SecretStr, AfterValidator(_secret_key)]] = Field(default_factory=list)
    asr_addresses: CommaList[Address] = Field(["127.0.0.1:50051"], min_length=1)
    tts_address: Address = "127.0.0.1:50052"
    llm_address: Address = "127.0.0.1:50053"
    replica_host: str | None = Field(None, pattern=r"^[\w.:-]+$")
    max_streams: int = Field(256, ge=1)
    allowed_origins: CommaList[Origin] = Field(default_factory=list)
    history_messages: int = Field(20, ge=1, validation_alias="AIG_BRIDGE_MAX_TURNS")
    history_bytes: int = Field(24_000, ge=1, validation_alias="AIG_BRIDGE_MAX_CHARS")

    openwop_transcription: bool = True
    openwop_turn_detection: bool = True
    openwop_barge_in: bool = True
    openwop_speech_synthesis: bool = True
    openwop_streaming_synthesis: bool = True
    openwop_seams: bool = False
    openwop_audio_origins: CommaList[Origin] = Field(default_factory=list)

    @property
    def replica_address(self) -> str:
        own_host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        return address(self.replica_host or own_host, self.port)

    @property
    def secret_key_file(self) -> Path:
        return self.data_dir / "secret.key"

    @property
    def sqlite_file(self) -> Path | None:
        """None with PostgreSQL."""
        if self.database_url is None:
            return self.data_dir / "myra.db"
        file = self.database_url.removeprefix("sqlite:///")
        return None if file == self.database_url else Path(file)
