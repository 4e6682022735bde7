"""What this deployment can do."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter

from myra_gateway.pure.runs import PROVIDER, Arms
from myra_gateway.wires.http.callers import Shared

_IMPLEMENTATION = {"name": "myra-voice", "version": version("myra-voice")}

router = APIRouter()


@router.get("/.well-known/openwop")
async def discover(resources: Shared) -> dict[str, Any]:
    return capabilities(resources.runs.arms)


def capabilities(arms: Arms) -> dict[str, Any]:
    voice = _present(
        transcription=arms.transcription and "streaming",
        turnDetection=arms.turn_detection and "semantic",
        bargeIn=arms.barge_in and "supported",
        synthesis=arms.streaming_synthesis and "streaming",
    )
    providers = {"supported": [PROVIDER] if arms.transcription or arms.speech_synthesis else []}
    return {
        "protocolVersion": "1.0",
        "implementation": _IMPLEMENTATION,
        "supportedTransports": ["rest"],
        # These belong to a workflow engine, and are required of every host.
        "supportedEnvelopes": [],
        "schemaVersions": {},
        "limits": {"clarificationRounds": 0, "schemaRounds": 0, "envelopesPerTurn": 0},
        "aiProviders": providers | _present(speechSynthesis=arms.speech_synthesis and "supported", realtimeVoice=voice),
    }


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
