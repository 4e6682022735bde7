"""Priorities, capacity and cancels. The real inference waits at a gate, so that no test races against it."""

import asyncio
import itertools
import threading

import grpc
import pytest
from prometheus_client import REGISTRY

from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT
from myra_protos.tts.v1 import tts_pb2, tts_pb2_grpc
from myra_tts.network import Network
from myra_tts.voice import Voice
from tests.tts.running import tts_channel


class Gate:
    def __init__(self):
        self.opened = threading.Event()
        self.speeds = []
        self.errors = []


@pytest.fixture
async def stub(voice_path):
    async with tts_channel(tts_voices={"en": str(voice_path)}, tts_capacity=3) as channel:
        yield tts_pb2_grpc.TtsStub(channel)


@pytest.fixture
def gate(stub, monkeypatch):
    gate, chunks, encode = Gate(), Voice.chunks, Network.encode

    def noted(voice, text, speed, *rest):
        for chunk in chunks(voice, text, speed, *rest):
            gate.speeds.append(speed)
            yield chunk

    def gated(*arguments):
        gate.opened.wait(30)
        try:
            return encode(*arguments)
        except Exception as error:
            gate.errors.append(str(error))
            raise

    monkeypatch.setattr(Voice, "chunks", noted)
    monkeypatch.setattr(Network, "encode", gated)
    yield gate
    gate.opened.set()


def call(stub, text="Yes.", **fields):
    return stub.Synthesize(tts_pb2.SynthesizeRequest(text=text, language="en", **fields))


async def heard(*calls):
    return [b"".join([chunk.pcm async for chunk in each]) for each in calls]


async def until_metric(name, value, **labels):
    async with asyncio.timeout(30):
        while REGISTRY.get_sample_value(name, labels) != value:
            await asyncio.sleep(0.005)


@pytest.mark.parametrize(
    ("priorities", "order"),
    [
        ((PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT), [3, 1, 2, 3]),
        ((PRIORITY_URGENT, PRIORITY_NORMAL, PRIORITY_NORMAL), [3, 2, 1, 2, 1]),
        ((PRIORITY_URGENT,) * 3, [3, 2, 1, 3, 2, 1]),
    ],
)
async def test_urgent_calls_go_first_and_first_chunks_before_later_ones(stub, gate, priorities, order):
    # Each call has a speed of its own, by which the gate knows it.
    calls = []
    for speed, priority in zip((3, 2, 1), priorities, strict=True):
        calls.append(call(stub, "One. Two.", speed=speed, priority=priority))
        await until_metric("myra_tts_active_clips", len(calls))
    gate.opened.set()
    await heard(*calls)
    assert [speed for speed, _ in itertools.groupby(gate.speeds)] == order


async def test_a_cancel_stops_the_inference_and_frees_capacity_when_its_thread_ends(stub, gate):
    cancels = REGISTRY.get_sample_value("myra_tts_requests_total", {"outcome": "cancelled"}) or 0
    running = call(stub, "One. Two. Three.", speed=2)
    await until_metric("myra_tts_active_clips", 1)
    waiting = [call(stub), call(stub)]
    await until_metric("myra_tts_active_clips", 3)
    running.cancel()
    await until_metric("myra_tts_requests_total", cancels + 1, outcome="cancelled")
    assert await call(stub).code() == grpc.StatusCode.RESOURCE_EXHAUSTED

    gate.opened.set()
    assert all(await heard(*waiting))
    assert set(gate.speeds) == {1}
    assert len(gate.errors) == 1
    assert "terminate" in gate.errors[0]
    assert all(await heard(call(stub)))


async def test_a_failed_inference_is_internal_and_quotes_nothing(stub, monkeypatch):
    monkeypatch.setattr(Network, "decode", lambda *_: {}["what was said"])
    failed = call(stub)
    assert (await failed.code(), await failed.details()) == (grpc.StatusCode.INTERNAL, "Synthesis failed.")


async def test_background_work_leaves_places_for_live_answers(stub, gate):
    waiting = [call(stub, priority=PRIORITY_BACKGROUND) for _ in range(2)]
    await until_metric("myra_tts_active_clips", 2)
    assert await call(stub, priority=PRIORITY_BACKGROUND).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    waiting.append(call(stub))
    await until_metric("myra_tts_active_clips", 3)
    gate.opened.set()
    assert all(await heard(*waiting))
