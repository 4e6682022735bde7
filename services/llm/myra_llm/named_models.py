"""The entries of MYRA_LLM_MODELS."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    StrictBool,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

SERVED_NAME = "myra"

_NAME = re.compile(r"[A-Za-z0-9][\w.:/-]{0,63}", re.ASCII)


def _base_url(text: str) -> str:
    expected = "it must be an http or https URL"
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError(expected) from None
    if url.username or url.password:
        raise ValueError("it must hold no credentials, since the key has a setting of its own")
    base = str(url).removesuffix("/")
    if url.query or url.fragment or base.endswith("/completions"):
        raise ValueError(f"{expected} with no query, up to but not including /chat/completions")
    return base


def _header_safe(key: SecretStr) -> SecretStr:
    # A key that was read from a file often ends in a line break.
    value = key.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", value):
        raise ValueError("the key must be printable ASCII with no spaces")
    return SecretStr(value)


BaseUrl = Annotated[str, AfterValidator(_base_url)]
ApiKey = Annotated[SecretStr, AfterValidator(_header_safe)]


class NamedModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: BaseUrl
    model: str | None = Field(None, min_length=1, description="The server's name for it, if that is not ours.")
    api_key: ApiKey | None = None
    api_key_env: str | None = Field(None, repr=False, description="The variable that holds the key.")
    local: StrictBool = False
    api: Literal["vllm", "openai"] | None = Field(None, description="Default: vllm if it is local, and else openai.")
    tools: StrictBool = True
    fallbacks: tuple[str, ...] = ()
    proxy: HttpUrl | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _goes_straight_if_local(self) -> Self:
        if self.local and self.proxy:
            raise ValueError("a local model is reached with no proxy")
        return self

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        if self.api_key and self.api_key_env:
            raise ValueError("give api_key or api_key_env, and not both")
        # The name is not quoted, since the key itself may have been put in its place.
        if self.api_key_env is not None and not os.environ.get(self.api_key_env):
            raise ValueError("the variable that api_key_env names is not set")
        _ = self.key
        return self

    @property
    def key(self) -> SecretStr | None:
        return _header_safe(SecretStr(os.environ[self.api_key_env])) if self.api_key_env else self.api_key

    @property
    def takes_vllm_fields(self) -> bool:
        return self.api == "vllm" if self.api else self.local


def _with_plain_faults(value: Any, validate: ValidatorFunctionWrapHandler) -> dict[str, NamedModel]:
    if not isinstance(value, dict):
        raise ValueError('it must be a JSON object, such as {"big": {"url": "https://llm.example.org/v1"}}')
    if SERVED_NAME in value:
        raise ValueError(f"{SERVED_NAME} is the default model, which MYRA_LLM_URL and MYRA_LLM_MODEL set")
    if not all(_NAME.fullmatch(name) for name in value):
        raise ValueError("a name has up to 64 letters, digits and . : / _ -, and begins with a letter or a digit")
    try:
        return dict(validate(value))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("extra_forbidden", "model_type"):
            reason = f"a model is an object with these fields: {', '.join(NamedModel.model_fields)}"
        raise ValueError(f"at {place}, {reason}") from None


NamedModels = Annotated[dict[str, NamedModel], WrapValidator(_with_plain_faults)]
