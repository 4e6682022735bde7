"""Runs recognitions stage by stage on one thread, each stage as one batch over all that are waiting for it.

The most urgent job, and among equals the oldest, decides what runs next, and jobs of its rank that wait for the same
stage go with it. So nothing waits for a batch to fill, and no job is slowed by a less urgent one beyond one stage.
Where the engine can break a stage off, a partial's gives way at once, and one that nobody wants any more ends early.
"""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from myra_asr.file_throttle import FileThrottle
from myra_asr.metrics import BATCH_ROWS
from myra_asr.stages import Delegate, Interrupted, Stage, Steps, T, can_share_batch

RunBatch = Callable[[Sequence[Any]], Sequence[object]]
# Behind everything else. It runs only when the throttle allows, and alone, so that its stage is short.
FILE_RANK = math.inf


@dataclass(eq=False)
class _Job:
    rank: float
    steps: Steps[Any]
    stage: Stage
    result: asyncio.Future[Any]
    on_end: Callable[[float], None]
    gives_way: bool
    has_advanced: asyncio.Event | None
    inference_s: float = 0.0


class Batcher:
    """Cancelling `run` withdraws its job. A stage that has begun counts as load until it has ended."""

    def __init__(self, run_batch: RunBatch, max_rows: int, interrupt: Callable[[], None]) -> None:
        self._interrupt = interrupt
        self._run_batch = run_batch
        self._max_rows = max_rows
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="engine")
        # In order of arrival. The limit on streams bounds it.
        self._jobs: list[_Job] = []
        self._running: list[_Job] = []
        self._wake: asyncio.TimerHandle | None = None
        self.file_throttle = FileThrottle()

    @property
    def ranks(self) -> set[float]:
        """Of the jobs that are running or waiting, files aside."""
        return {job.rank for job in self._jobs if job in self._running or not job.result.done()} - {FILE_RANK}

    async def run(
        self,
        rank: float,
        steps: Steps[T],
        on_end: Callable[[float], None],
        *,
        gives_way: bool = False,
        has_advanced: asyncio.Event | None = None,
    ) -> T:
        """Lower ranks go first. `on_end` is told how long the job's batches took, however it ends.

        `has_advanced` is set once its first stage is done.
        """
        try:
            stage = next(steps)
        except StopIteration as stop:
            unaided: T = stop.value
            return unaided
        loop = asyncio.get_running_loop()
        result: asyncio.Future[T] = loop.create_future()
        self._jobs.append(_Job(rank, steps, stage, result, on_end, gives_way, has_advanced))
        result.add_done_callback(lambda _: self._start_batch())
        # Jobs that arrive in one pass of the event loop start together.
        loop.call_soon(self._start_batch)
        return await result

    def after_this_stage(self, chore: Callable[[], None]) -> None:
        self._thread.submit(chore)

    def _start_batch(self) -> None:
        for job in [job for job in self._jobs if job.result.done() and job not in self._running]:
            self._jobs.remove(job)
            if job.inference_s:
                job.on_end(job.inference_s)
        if not self._jobs:
            return
        first = min(self._jobs, key=lambda job: job.rank)
        if self._running:
            if all(job.result.done() or (job.gives_way and first.rank < job.rank) for job in self._running):
                self._interrupt()
            return
        if self._wake:
            self._wake.cancel()
        if first.rank == FILE_RANK and (wait_s := self.file_throttle.wait_s(time.monotonic())):
            self._wake = asyncio.get_running_loop().call_later(wait_s, self._start_batch)
            return
        fitting = [job for job in self._jobs if job.rank == first.rank and can_share_batch(job.stage, first.stage)]
        self._running = fitting[: 1 if first.rank == FILE_RANK else self._max_rows]
        stages = [job.stage for job in self._running]
        batch = asyncio.get_running_loop().run_in_executor(self._thread, self._outcomes, stages)
        batch.add_done_callback(partial(self._batch_ended, time.monotonic()))

    def _outcomes(self, stages: list[Stage]) -> Sequence[object]:
        """A result or an exception for each row. Half a batch may fit in memory, or be free of the faulty row."""
        try:
            if isinstance(stages[0], Delegate):
                return [stage.work() for stage in stages if isinstance(stage, Delegate)]
            BATCH_ROWS.labels(type(stages[0]).__name__.lower()).observe(len(stages))
            return self._run_batch(stages)
        except Exception as error:
            if len(stages) == 1 or isinstance(error, Interrupted):
                return [error] * len(stages)
        half = len(stages) // 2
        return [*self._outcomes(stages[:half]), *self._outcomes(stages[half:])]

    def _batch_ended(self, start_s: float, batch: asyncio.Future[Sequence[object]]) -> None:
        took_s = time.monotonic() - start_s
        jobs, self._running = self._running, []
        if jobs[0].rank == FILE_RANK:
            self.file_throttle.note_stage(start_s + took_s, took_s)
        for job, outcome in zip(jobs, batch.result(), strict=True):
            job.inference_s += took_s
            if not (job.result.done() or isinstance(outcome, Interrupted)):
                _advance(job, outcome)
        self._start_batch()


def _advance(job: _Job, outcome: object) -> None:
    if job.has_advanced:
        job.has_advanced.set()
    try:
        job.stage = job.steps.throw(outcome) if isinstance(outcome, Exception) else job.steps.send(outcome)
    except StopIteration as stop:
        job.result.set_result(stop.value)
    except Exception as error:
        job.result.set_exception(error)
