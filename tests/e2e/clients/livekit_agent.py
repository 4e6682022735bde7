"""LiveKit's starter agent with no room: on OpenAI's three services, or on its Realtime model."""

import time

import caller
from livekit import rtc
from livekit.agents import Agent, AgentSession, function_tool
from livekit.agents.utils import http_context
from livekit.agents.voice import io
from livekit.plugins import openai


class Input(io.AudioInput):
    def __init__(self):
        super().__init__(label="microphone")
        self.microphone = caller.Microphone()

    async def __anext__(self):
        return rtc.AudioFrame(await self.microphone.frame(), caller.RATE, 1, caller.FRAME_BYTES // 2)


class Output(io.AudioOutput):
    """Plays in no time."""

    def __init__(self):
        capabilities = io.AudioOutputCapabilities(pause=False)
        super().__init__(label="loudspeaker", capabilities=capabilities, sample_rate=caller.RATE)
        self.pcm = bytearray()
        self._unplayed_s = 0

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if not self._unplayed_s:
            self.on_playback_started(created_at=time.time())
        self.pcm += frame.data.tobytes()
        self._unplayed_s += frame.duration

    def flush(self):
        super().flush()
        if self._unplayed_s:
            self.on_playback_finished(playback_position=self._unplayed_s, interrupted=False)
            self._unplayed_s = 0

    def clear_buffer(self):
        """Nothing waits to be played."""


@function_tool
async def opening_hours() -> str:
    """Tells when the agency is open."""
    return "From nine to five."


async def converse(session):
    session.input.audio, session.output.audio = heard, played = Input(), Output()
    session.on("error", lambda event: caller.errors.append(repr(event.error)))

    def said():
        messages = session.history.messages()
        return [(each.role, each.text_content) for each in messages if each.role in ("user", "assistant")]

    async with session:
        await session.start(Agent(instructions=caller.INSTRUCTIONS, tools=[opening_hours]))
        await session.generate_reply(instructions=caller.GREET)
        heard.microphone.ask()
        await caller.until(lambda: len(said()) > 2 and said()[-1][0] == "assistant")
    return said(), played.pcm


async def pipeline():
    return await converse(AgentSession(stt=openai.STT(), llm=openai.LLM(), tts=openai.TTS()))


async def realtime():
    async with http_context.open():
        return await converse(AgentSession(llm=openai.realtime.RealtimeModel()))


caller.run(pipeline=pipeline, realtime=realtime)
