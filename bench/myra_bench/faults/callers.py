"""Users who ask one question after another, and dial again whenever their socket ends."""

import asyncio
import contextlib
import inspect
import itertools
import math
import time
from collections.abc import Callable, Iterable, Sequence

import myra_client as myra
from myra_bench.cluster.deployment import Deployment
from myra_bench.cluster.microphone import microphone
from myra_bench.cluster.pod import Pod
from myra_bench.faults.records import LOST, SLOT_TAKEN, STOPPED, Call, Failure

_REDIAL_S = 0.3
_POLL_S = 0.1


class Stuck(Exception):
    """Something that should have happened did not. The message says what."""


class Callers:
    def __init__(
        self, deployment: Deployment, tokens: Sequence[str], questions: Iterable[bytes], speed: float, timeout_s: int
    ) -> None:
        self.tokens = tokens
        self.questions = itertools.cycle(questions)
        self.speed = speed
        self.timeout_s = timeout_s
        self.calls: list[Call] = []
        # While this is set they hang up after each answer, and so find whichever pods there are now.
        self.redialling = False
        self.leaving = False
        self._deployment = deployment
        self._dials = itertools.count()
        self._clients: dict[tuple[Pod, int], myra.Client] = {}
        self._cleanup = contextlib.AsyncExitStack()
        # When each user began the last question that got a whole spoken answer.
        self._served_at_s: dict[int, float] = {}
        self._talking: set[int] = set()
        self._without_slot: set[int] = set()

    async def aclose(self) -> None:
        await self._cleanup.aclose()

    async def until(self, what: str, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + self.timeout_s
        while not (await met if inspect.isawaitable(met := condition()) else met):
            if time.monotonic() > deadline_s:
                raise Stuck(f"{self.timeout_s} s were not enough for {what}")
            await asyncio.sleep(_POLL_S)

    def failures(self, since_s: float, until_s: float = math.inf) -> list[Failure]:
        return [each for call in self.calls for each in call.failures if since_s <= each.at_s < until_s]

    def is_served(self, since_s: float, *, everyone: bool = False) -> bool:
        """Those who wait for a lease to run out are not waited for, unless `everyone` is."""
        users = self._served_at_s.keys() - (set() if everyone else self._without_slot)
        return bool(users) and all(self._served_at_s[user] >= since_s for user in users)

    def is_talking(self) -> bool:
        return bool(self._talking) and self._talking | self._without_slot >= self._served_at_s.keys()

    def next_gateway(self) -> Pod:
        gateways = self._deployment.in_service("gateway")
        return gateways[next(self._dials) % len(gateways)]

    async def client(self, gateway: Pod, user: int) -> myra.Client:
        if (gateway, user) not in self._clients:
            client = myra.Client(gateway.url, self.tokens[user])
            self._clients[gateway, user] = await self._cleanup.enter_async_context(client)
        return self._clients[gateway, user]

    async def keep_calling(self, user: int) -> None:
        self._served_at_s[user] = -math.inf
        while not self.leaving:
            gateway = self.next_gateway()
            self.calls.append(call := Call(user, gateway.name))
            with call.recording_end():
                client = await self.client(gateway, user)
                call.conversation_id = (await client.create_conversation()).id
                async with asyncio.timeout(self.timeout_s) as timeout, client.voice(call.conversation_id) as session:
                    call.was_ready = True
                    self._without_slot.discard(user)
                    self._talking.add(user)
                    await self._converse(session, call, timeout)
            self._talking.discard(user)
            if call.end in (LOST, SLOT_TAKEN):
                self._without_slot.add(user)
            await asyncio.sleep(0 if call.end == STOPPED else _REDIAL_S)

    async def _converse(self, session: myra.VoiceSession, call: Call, timeout: asyncio.Timeout) -> None:
        asked_at_s, was_heard = time.monotonic(), False
        async with microphone(session, self.speed) as say:
            say(next(self.questions))
            async for event in session:
                call.record(event)
                was_heard |= isinstance(event, myra.Audio)
                if isinstance(event, myra.AnswerEnd) and event.code != "interrupted":
                    timeout.reschedule(asyncio.get_running_loop().time() + self.timeout_s)
                    if was_heard and event.code is None:
                        self._served_at_s[call.user] = asked_at_s
                    if self.redialling or self.leaving:
                        break
                    asked_at_s, was_heard = time.monotonic(), False
                    say(next(self.questions))
        self._talking.discard(call.user)
        await session.stop()
        async for event in session:
            call.record(event)
