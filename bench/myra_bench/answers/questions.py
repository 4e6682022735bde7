"""A set of questions, as a TOML file gives it. `questions.toml` is the built-in one, and shows the format."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from myra_service.errors import SetupError

BUILT_IN = Path(__file__).with_name("questions.toml")

Language = Literal["en", "de", "fr"]
Words = Annotated[str, StringConstraints(pattern=r"[^\W_]")]
Variants = Annotated[tuple[Words, ...], Field(min_length=1)]


class Kind(StrEnum):
    FACT = "fact"
    FOLLOW_UP = "follow_up"
    # The tenant's persona holds the answer.
    INSTRUCTIONS = "instructions"
    # The tenant has the set's tools.
    TOOL = "tool"
    # Always spoken, and asked many times.
    README = "readme"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Tool(_Record):
    description: str
    parameters: dict[str, Any]
    # What every call is answered with.
    result: dict[str, Any]


class Question(_Record):
    # Earlier turns of the same conversation, whose answers are not scored.
    after: tuple[Words, ...] = ()
    ask: Words
    # Any one of these. A whole number also stands for its name.
    accept: Variants
    # Wrong answers, which spoil a right one that comes with them or after them.
    rivals: tuple[Words, ...] = ()
    # With none named, any call is needless.
    tool: str | None = None
    arguments: dict[str, Variants] = {}


class QuestionSet(_Record):
    instructions: dict[Language, Words] = {}
    tools: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], Tool] = {}
    questions: dict[Language, dict[Kind, tuple[Question, ...]]]

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(file.read_text(encoding="utf-8")))
        except OSError as error:
            raise SetupError(f"Cannot read {file}: {error.strerror}.") from None
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "its top"
            raise SetupError(f"{file} is no set of questions, at {place}: {fault['msg']}.") from None
        except ValueError as error:
            raise SetupError(f"{file} is not TOML: {error}.") from None

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        for language, kinds in self.questions.items():
            if Kind.INSTRUCTIONS in kinds and language not in self.instructions:
                raise ValueError(f"there are no instructions in `{language}`")
            if Kind.README in kinds and language != "en":
                raise ValueError("only English questions can be of the kind `readme`")
            for kind, questions in kinds.items():
                offered = self.tools if kind is Kind.TOOL else {}
                if lacking := [each for each in questions if each.tool and each.tool not in offered]:
                    raise ValueError(f"`{lacking[0].ask}` expects a tool that is not offered to it")
        return self
