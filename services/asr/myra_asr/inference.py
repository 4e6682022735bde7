"""The models that all streams share, and the one place that decides when each piece of inference runs."""

import asyncio
import time
from dataclasses import replace

from myra_asr.audio import Samples
from myra_asr.batcher import FILE_RANK, Batcher
from myra_asr.engine import Engine, Job, Transcript
from myra_asr.levelling import levelled
from myra_asr.metrics import DECODE_SECONDS
from myra_asr.stages import Delegate, Steps
from myra_asr.turn_model import TurnModel
from myra_asr.vad import Frame, Vad, VadStream
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT
from myra_service.heap import return_freed_memory
from myra_service.scheduler import Scheduler

# A running partial holds up a final, and takes cores from the other services. So after each, partials rest for this
# many times as long as it took, which leaves them a quarter of the time.
_PARTIAL_REST_RATIO = 3
# A final's rank is its stream's priority, and a partial's lies between those.
_JUST_BEHIND = 0.5
_SPARE_TIME_RANK = PRIORITY_BACKGROUND + _JUST_BEHIND


class Inference:
    """Cancelling a call withdraws its work: at once if it is waiting, and at its next stage if it has begun."""

    def __init__(self, vad: Vad, engine: Engine, turn_model: TurnModel | None) -> None:
        self.vad = vad
        self.languages = engine.languages
        self.file_languages = engine.file_languages
        self.punctuation_is_evidence = engine.punctuation_is_evidence
        self.settles_after_samples = engine.settles_after_samples
        self.text_of = engine.text
        self.has_turn_model = turn_model is not None
        self._engine = engine
        self._turn_model = turn_model
        self._decodes = Batcher(engine.run, engine.max_batch, engine.interrupt)
        # A thread of its own, so that no transcript ever queues behind it.
        self._judgements = Scheduler()
        self._partials_rest_until_s = 0.0

    @property
    def has_time_to_spare(self) -> bool:
        return not self._decodes.ranks and time.monotonic() >= self._partials_rest_until_s

    @property
    def keeps_nobody_waiting(self) -> bool:
        return self._decodes.ranks <= {_SPARE_TIME_RANK}

    async def final(self, job: Job, priority: int, is_encoded: asyncio.Event) -> Transcript:
        """Every engine begins with its encoder's pass, after which `is_encoded` is set."""
        steps, observe = self._engine.final(job), DECODE_SECONDS.labels("final").observe
        heard = await self._decodes.run(priority, steps, observe, has_advanced=is_encoded)
        self.hold_files_for(priority)
        return heard

    async def settle(self, job: Job, priority: int) -> None:
        """It is a part of the final, done early."""
        await self._decodes.run(priority, self._engine.settle(job), DECODE_SECONDS.labels("settle").observe)

    async def final_of_file(self, job: Job) -> Transcript:
        steps = self._engine.final_of_file(replace(job, audio=levelled(job.audio)))
        return await self._decodes.run(FILE_RANK, steps, DECODE_SECONDS.labels("file").observe)

    async def frames_of_file(self, vad: VadStream, audio: Samples) -> list[Frame]:
        """A file comes as fast as it is taken, so its VAD would fill the event loop, and a core, even with silence."""

        def steps() -> Steps[list[Frame]]:
            frames: list[Frame] = yield Delegate(lambda: vad.feed(audio))
            return frames

        return await self._decodes.run(FILE_RANK, steps(), lambda _: None)

    def hold_files_for(self, priority: int) -> None:
        """A stream of this priority has speech, and will soon wait for its answer."""
        if priority != PRIORITY_BACKGROUND:
            self._decodes.file_throttle.note_live(time.monotonic())

    async def first_partial(self, job: Job, priority: int) -> Transcript:
        """Waits behind every live final. Not behind files, which may go on for minutes."""
        return await self._partial(job, max(priority, PRIORITY_NORMAL) + _JUST_BEHIND)

    async def later_partial(self, job: Job) -> Transcript | None:
        """None when there is no time to spare."""
        return await self._partial(job, _SPARE_TIME_RANK) if self.has_time_to_spare else None

    async def end_of_turn(self, audio: Samples) -> float:
        def judge() -> float:
            assert self._turn_model is not None
            with DECODE_SECONDS.labels("end_of_turn").time():
                return self._turn_model.probability(audio)

        return await self._judgements.run(PRIORITY_URGENT, judge)

    def end_files(self) -> None:
        self._decodes.after_this_stage(self._engine.end_files)
        self._decodes.after_this_stage(return_freed_memory)

    def rest(self) -> None:
        """For when no stream is left."""
        self._decodes.after_this_stage(return_freed_memory)

    async def _partial(self, job: Job, rank: float) -> Transcript:
        return await self._decodes.run(rank, self._engine.partial(job), self._rest_after_partial, gives_way=True)

    def _rest_after_partial(self, took_s: float) -> None:
        DECODE_SECONDS.labels("partial").observe(took_s)
        self._partials_rest_until_s = time.monotonic() + _PARTIAL_REST_RATIO * took_s
