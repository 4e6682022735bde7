"""The models that all streams share, and the one place that decides when each piece of inference runs."""

import threading
import time

from myra_asr.audio import Samples
from myra_asr.metrics import DECODE_SECONDS
from myra_asr.recogniser import Heard, Job, Recognition
from myra_asr.turn_model import TurnModel
from myra_asr.vad import Vad
from myra_asr.whisper import Whisper
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_URGENT
from myra_service.scheduler import Scheduler

# A running partial holds up a final, and takes cores from the other services. So after each, partials rest for this
# many times as long as it took, which leaves them a quarter of the time.
_PARTIAL_REST_RATIO = 3


class Engine:
    """Cancelling a call withdraws its work: at once if it is waiting, and at its next stage if it has begun."""

    def __init__(self, vad: Vad, whisper: Whisper, turn_model: TurnModel | None) -> None:
        self.vad = vad
        self.languages = whisper.languages
        self.has_turn_model = turn_model is not None
        self._whisper = whisper
        self._turn_model = turn_model
        self._decodes = Scheduler()
        # A thread of its own, so that no transcript ever queues behind it.
        self._judgements = Scheduler()
        self._partials_rest_until_s = 0.0

    @property
    def has_time_to_spare(self) -> bool:
        return self._decodes.load == 0 and time.monotonic() >= self._partials_rest_until_s

    async def final(self, job: Job, priority: int) -> Heard:
        withdrawn = threading.Event()

        def decode() -> Heard:
            with DECODE_SECONDS.labels("final").time():
                return Recognition(self._whisper, job, withdrawn.is_set).final()

        try:
            return await self._decodes.run(priority, decode)
        finally:
            withdrawn.set()

    async def partial(self, job: Job) -> Heard | None:
        """None when there is no time to spare. A partial never waits, so nothing ever queues behind a waiting one."""
        if not self.has_time_to_spare:
            return None
        withdrawn = threading.Event()

        def decode() -> Heard:
            start_s = time.monotonic()
            try:
                return Recognition(self._whisper, job, withdrawn.is_set).partial()
            finally:
                took_s = time.monotonic() - start_s
                DECODE_SECONDS.labels("partial").observe(took_s)
                self._partials_rest_until_s = time.monotonic() + _PARTIAL_REST_RATIO * took_s

        try:
            return await self._decodes.run(PRIORITY_BACKGROUND, decode)
        finally:
            withdrawn.set()

    async def end_of_turn(self, audio: Samples) -> float:
        def judge() -> float:
            assert self._turn_model is not None
            with DECODE_SECONDS.labels("end_of_turn").time():
                return self._turn_model.probability(audio)

        return await self._judgements.run(PRIORITY_URGENT, judge)
