"""The two kinds of connection: one that interrupts answer after answer, and one that speaks and hangs up."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator

import myra_client as myra
from myra_bench.cluster.microphone import microphone
from myra_bench.cluster.scripted import spoken
from myra_bench.soak.model_server import ModelServer
from myra_gateway.pure.limits import SAMPLE_BYTES, Limits, samples

_PATIENCE_S = 120
_HOLD = bytes(SAMPLE_BYTES * samples(Limits.hold_ms + 20))
# From the model's sentence to its synthesis being under way.
_TO_SYNTHESIS_S = 0.06
_SPEED = 4
# Of the connections that speak, so many send only the start of a request for each that waits for more.
_BRIEF_ONES = 4
_BRIEF_BYTES = SAMPLE_BYTES * samples(700)
_HANG_UP_AT = (myra.Partial, myra.AnswerStart, myra.Audio)


async def _next(session: myra.VoiceSession, kind: type[myra.Event]) -> myra.Event:
    async for event in session:
        if isinstance(event, kind):
            return event
    raise myra.MyraError("The session ended early.")


class Interrupter:
    def __init__(self, model: ModelServer) -> None:
        self._model = model
        self._pages = itertools.cycle(range(1, 2**15))
        self.cancelled = 0

    async def call(self, client: myra.Client, answers: int) -> None:
        """Speaks again while each answer is being prepared. The last one is cancelled by hanging up."""
        conversation = await client.create_conversation()
        async with asyncio.timeout(_PATIENCE_S), client.voice(conversation.id) as session:
            cancelled = 0
            while True:
                page = next(self._pages)
                begun = self._model.expect(page)
                await session.send_audio(spoken(page) + _HOLD)
                async for event in session:
                    if isinstance(event, myra.AnswerEnd):
                        if event.code != "interrupted":
                            raise myra.MyraError(f"An answer ended with {event.code or 'ok'}.")
                        cancelled += 1
                    elif isinstance(event, myra.Audio):
                        raise myra.MyraError("An answer was spoken before it could be cancelled.")
                    elif isinstance(event, myra.AnswerStart):
                        break
                await begun.wait()
                await asyncio.sleep(_TO_SYNTHESIS_S)
                if cancelled + 1 >= answers:
                    break
        self.cancelled += cancelled + 1


class Speaker:
    def __init__(self, questions: Iterable[bytes]) -> None:
        self._questions = itertools.cycle(questions)
        self._plans: Iterator[type[myra.Event] | None] = itertools.cycle(
            [plan for moment in _HANG_UP_AT for plan in (moment, *[None] * _BRIEF_ONES)]
        )

    async def call(self, client: myra.Client) -> None:
        """Hangs up in mid-word, or when the recogniser, the model or the voice is at work on its request."""
        question, moment = next(self._questions), next(self._plans)
        conversation = await client.create_conversation()
        async with asyncio.timeout(_PATIENCE_S), client.voice(conversation.id) as session:
            if moment is None:
                await session.send_audio(question[:_BRIEF_BYTES])
                return
            async with microphone(session, _SPEED) as say:
                say(question)
                await _next(session, moment)
