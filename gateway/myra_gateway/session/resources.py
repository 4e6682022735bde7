"""What one gateway process shares between its sessions and routes."""

from dataclasses import dataclass, field

from myra_gateway.chat import Chat
from myra_gateway.ports.access import Access
from myra_gateway.ports.replicas import ReplicaLink
from myra_gateway.ports.services.asr import Asr
from myra_gateway.ports.services.llm import Llm
from myra_gateway.ports.services.tts import Tts
from myra_gateway.ports.store import Store
from myra_gateway.pure.limits import Limits
from myra_gateway.session.first_audio import FirstAudioGate
from myra_gateway.session.gathering import Gathering
from myra_gateway.session.runs import Runs
from myra_gateway.session.streams import Streams


@dataclass(frozen=True)
class Resources:
    limits: Limits
    allowed_origins: frozenset[str]
    audio_origins: frozenset[str]
    store: Store
    access: Access
    streams: Streams
    runs: Runs
    asr: Asr
    tts: Tts
    llm: Llm
    chat: Chat
    replicas: ReplicaLink = field(default_factory=ReplicaLink)
    first_audio: FirstAudioGate = field(default_factory=FirstAudioGate)
    gathering: Gathering = field(default_factory=Gathering)
