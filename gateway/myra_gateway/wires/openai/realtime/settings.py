"""A session's settings, as `session.update` changes them and `session.updated` shows them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from myra_gateway.ports.services.llm_request import ToolOffer, ToolUse
from myra_gateway.pure.dialogue import Policy
from myra_gateway.pure.limits import LANGUAGES, Limits
from myra_gateway.wires.openai.realtime.parsing import Part, invalid, parsed

_Name = Annotated[str, Field(max_length=200)]
ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]


def _only(value: object) -> AfterValidator:
    def check(given: object) -> object:
        if given != value:
            raise ValueError(f"Only {value} is supported")
        return given

    return AfterValidator(check)


def _language(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError(f"It must be one of {', '.join(LANGUAGES)}")
    return code


def _instructions(text: str) -> str:
    if len(text.encode()) > Limits.instructions_bytes:
        raise ValueError(f"It may have at most {Limits.instructions_bytes} bytes")
    return text


class Pcm(Part):
    type: Literal["audio/pcm"] = "audio/pcm"
    rate: Literal[24000] = 24000


class G711(Part):
    type: Literal["audio/pcmu", "audio/pcma"]
    rate: Literal[8000] = Field(default=8000, exclude=True)


Format = Annotated[Pcm | G711, Field(discriminator="type")]


class _Detection(Part):
    create_response: bool = True
    interrupt_response: bool = True


class _ServerVad(_Detection):
    type: Literal["server_vad"] = "server_vad"
    silence_duration_ms: Annotated[int, Field(ge=0, le=10_000)] = 500
    # The recogniser's own, which a stream cannot change.
    threshold: Annotated[float, _only(0.5)] = 0.5
    prefix_padding_ms: Annotated[int, _only(300)] = 300

    def applied(self, policy: Policy) -> Policy:
        return policy.by_silence(self.silence_duration_ms)


class _SemanticVad(_Detection):
    type: Literal["semantic_vad"]
    eagerness: Literal["low", "medium", "high", "auto"] = "auto"

    def applied(self, policy: Policy) -> Policy:
        if self.eagerness == "low":
            policy = replace(policy, limits=replace(policy.limits, hold_ms=policy.limits.floor_ms))
        return policy if self.eagerness == "auto" else replace(policy, eager=self.eagerness == "high")


class _Transcription(Part):
    # The operator chooses the recogniser.
    model: _Name = "whisper-1"
    language: Annotated[str, AfterValidator(_language)] | None = None


class _Input(Part):
    nullable = frozenset({"turn_detection"})

    format: Format = Pcm()
    transcription: _Transcription | None = None
    turn_detection: Annotated[_ServerVad | _SemanticVad, Field(discriminator="type")] | None = _ServerVad()


class _Output(Part):
    format: Format = Pcm()
    voice: Annotated[_Name, BeforeValidator(lambda it: it.get("id") if isinstance(it, dict) else it)] = "alloy"
    speed: Annotated[float, Field(ge=0.25, le=1.5)] = 1.0


class _Audio(Part):
    input: _Input = _Input()
    output: _Output = _Output()


class _ChosenTool(Part):
    type: Literal["function"] = "function"
    name: ToolName


class _Tool(_ChosenTool):
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}  # noqa: RUF012
    strict: bool = Field(default=False, exclude=True)


class Settings(Part):
    ignored = frozenset({"id", "object", "expires_at", "tracing"})

    type: Literal["realtime"] = "realtime"
    model: _Name = "myra"
    instructions: Annotated[str, AfterValidator(_instructions)] = ""
    # Audio comes with its transcript, so asking for both is asking for audio.
    output_modalities: Annotated[
        list[Literal["audio", "text"]], Field(min_length=1), AfterValidator(lambda given: [min(given)])
    ] = ["audio"]  # noqa: RUF012
    audio: _Audio = _Audio()
    tools: list[_Tool] = Field(default=[], max_length=128)
    tool_choice: Literal["auto", "none", "required"] | _ChosenTool = "auto"
    parallel_tool_calls: bool | None = None
    max_output_tokens: Annotated[int, Field(ge=1, le=4096)] | Literal["inf"] = "inf"
    truncation: Literal["auto"] = "auto"
    include: Annotated[list[str], _only([])] = Field(default=[], exclude=True)

    @property
    def is_spoken(self) -> bool:
        return self.output_modalities == ["audio"]

    @property
    def offers(self) -> list[ToolOffer]:
        tools = [] if self.tool_choice == "none" else self.tools
        return [ToolOffer(tool.name, tool.description, tool.parameters, tool.strict) for tool in tools]

    @property
    def choice(self) -> ToolUse | str:
        choice = self.tool_choice
        return choice.name if isinstance(choice, _ChosenTool) else ToolUse[choice.upper()]

    def shown(self) -> dict[str, Any]:
        shown = self.model_dump(exclude_none=True)
        shown["audio"]["input"] = {"transcription": None, "turn_detection": None} | shown["audio"]["input"]
        return shown

    def updated(self, changes: dict[str, Any], under: str) -> "Settings":
        settings = parsed(Settings, _merged(self.shown() | {"tools": self.tools}, changes), under)
        names, choice = [tool.name for tool in settings.tools], settings.choice
        if (isinstance(choice, str) and choice not in names) or (choice is ToolUse.REQUIRED and not names):
            raise invalid(f"{under}.tool_choice", "It asks for a tool that is not in tools")
        return settings

    def policy(self, account: Policy) -> Policy:
        detection, transcription = self.audio.input.turn_detection, self.audio.input.transcription
        policy = replace(account, language=(transcription and transcription.language) or account.language)
        if detection is None:
            return replace(policy, ends_turns=False, starts_answers=False, eager=False)
        policy = replace(policy, starts_answers=detection.create_response, barge_in=detection.interrupt_response)
        return detection.applied(policy)


def _merged(old: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """What is not named stays, except in an object that changes its type."""
    merged = dict(old)
    for name, value in changes.items():
        was = old.get(name)
        if isinstance(value, dict) and isinstance(was, dict) and value.get("type") in (None, was.get("type")):
            merged[name] = _merged(was, value)
        elif value is not None or name in ("turn_detection", "transcription", "language"):
            merged[name] = value
    return merged
