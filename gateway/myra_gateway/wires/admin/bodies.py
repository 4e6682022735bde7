"""What request bodies share, and their limits."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from myra_gateway.pure.limits import Limits

BODY_BYTES = 256 * 1024
LABEL_CHARACTERS = 200


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold a NUL character")
    return text


def _fits_a_message(text: str) -> str:
    if not text.strip():
        raise ValueError("A message cannot be blank")
    if len(text.encode()) > Limits.turn_bytes:
        raise ValueError(f"A message may have at most {Limits.turn_bytes} bytes")
    return text


Label = Annotated[str, StringConstraints(max_length=LABEL_CHARACTERS), AfterValidator(_storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LABEL_CHARACTERS), AfterValidator(_storable)
]
Content = Annotated[str, StringConstraints(min_length=1), AfterValidator(_storable), AfterValidator(_fits_a_message)]
Language = Annotated[str, StringConstraints(pattern="^(auto|[a-z]{2,3})$")]

# The default of a field that may be left out, but may not be null.
ABSENT: Any = None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
