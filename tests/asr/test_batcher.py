"""Who shares a batch. A job here is a row of numbers, each a stage whose window is that number."""

import asyncio
import threading

import pytest

from myra_asr.batcher import Batcher
from myra_asr.stages import Interrupted
from myra_asr.whisper.stages import Encode
from tests.asr.gate import Gate, eventually


class Echo:
    def run(self, rows):
        names = [row.audio for row in rows]
        if "faulty" in names:
            raise RuntimeError("out of memory")
        return names


def steps(name, windows):
    results = []
    for window in windows:
        results.append((yield Encode(name, window)))
    return results


class Queue:
    def __init__(self, max_rows=8):
        self.gate = Gate(Echo(), "run")
        self.batcher = Batcher(self.gate.run, max_rows, lambda: None)
        self.jobs = {}

    async def add(self, *names, rank=1, windows=(8,)):
        for name in names:
            self.jobs[name] = asyncio.create_task(self.batcher.run(rank, steps(name, windows), lambda _: None))
        await self.gate.reached()
        await asyncio.sleep(0)

    async def batches(self):
        self.gate.open()
        await asyncio.wait(self.jobs.values(), timeout=30)
        await eventually(lambda: not self.batcher.ranks)
        return [" ".join(row.audio for row in rows) for rows in self.gate.calls]


async def test_a_job_starts_alone_and_those_that_wait_go_together():
    queue = Queue(max_rows=3)
    await queue.add("a", windows=(8, 1))
    await queue.add("b", "c", "d", "e", windows=(8, 1))
    assert await queue.batches() == ["a", "a", "b c d", "b c d", "e", "e"]
    assert all(job.result() == [name, name] for name, job in queue.jobs.items())


async def test_rows_of_another_shape_go_apart():
    queue = Queue()
    await queue.add("a")
    await queue.add("b")
    await queue.add("long", windows=(9,))
    await queue.add("c")
    assert await queue.batches() == ["a", "b c", "long"]


async def test_urgent_jobs_overtake_at_the_next_stage_and_carry_no_others():
    queue = Queue()
    await queue.add("file", rank=3, windows=(8, 8))
    await queue.add("a", "b", windows=(8, 8))
    assert await queue.batches() == ["file", "a b", "a b", "file"]


async def test_a_withdrawn_job_leaves_its_batch_undisturbed():
    queue = Queue()
    await queue.add("a", "running", "b", windows=(8, 8))
    await queue.add("waiting")
    queue.jobs["running"].cancel()
    queue.jobs["waiting"].cancel()
    assert await queue.batches() == ["a running b", "a b"]
    assert (queue.jobs["a"].result(), queue.jobs["b"].result()) == (["a", "a"], ["b", "b"])


async def test_a_failing_row_fails_alone():
    queue = Queue()
    await queue.add("a", "faulty", "b", "c")
    assert await queue.batches() == ["a faulty b c", "a faulty", "a", "faulty", "b c"]
    with pytest.raises(RuntimeError, match="out of memory"):
        queue.jobs.pop("faulty").result()
    assert all(job.result() == [name] for name, job in queue.jobs.items())


class Interruptible:
    """Its first batch lasts until it is interrupted."""

    def __init__(self):
        self.interrupted, self.batches = threading.Event(), []
        self.batcher = Batcher(self.run, 8, self.interrupted.set)

    def run(self, rows):
        self.batches.append([row.audio for row in rows])
        if len(self.batches) == 1:
            assert self.interrupted.wait(30)
            raise Interrupted
        return self.batches[-1]

    async def add(self, name, rank, **options):
        job = asyncio.create_task(self.batcher.run(rank, steps(name, [8]), lambda _: None, **options))
        await eventually(lambda: self.batches and rank in self.batcher.ranks)
        return job


async def test_a_partial_gives_way_to_a_final_and_runs_again_after_it():
    engine = Interruptible()
    partial = await engine.add("partial", 2, gives_way=True)
    final = asyncio.create_task(engine.batcher.run(1, steps("final", [8]), lambda _: None))
    assert (await partial, await final) == (["partial"], ["final"])
    assert engine.batches == [["partial"], ["final"], ["partial"]]


async def test_any_other_stage_is_interrupted_only_when_nobody_wants_it():
    engine = Interruptible()
    draft, urgent = await engine.add("draft", 2), await engine.add("urgent", 1)
    await asyncio.sleep(0)
    assert not engine.interrupted.is_set()
    draft.cancel()
    assert await urgent == ["urgent"]
    assert engine.batches == [["draft"], ["urgent"]]
