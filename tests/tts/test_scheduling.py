"""Priorities, capacity and cancels. The real inference waits at a gate, so that no test races against it."""

import asyncio
import threading

import grpc
import pytest
from prometheus_client import REGISTRY

from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT
from myra_protos.tts.v1 import tts_pb2, tts_pb2_grpc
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
    gate, speak = Gate(), Voice.speak

    def gated(voice, phrase, speed, options):
        gate.speeds.append(speed)
        gate.opened.wait(30)
        try:
            return speak(voice, phrase, speed, options)
        except Exception as error:
            gate.errors.append(str(error))
            raise

    monkeypatch.setattr(Voice, "speak", gated)
    yield gate
    gate.opened.set()


def call(stub, text="Yes.", **fields):
    return stub.Synthesize(tts_pb2.SynthesizeRequest(text=text, language="en", **fields))


async def until_metric(name, value, **labels):
    async with asyncio.timeout(30):
        while REGISTRY.get_sample_value(name, labels) != value:
            await asyncio.sleep(0.005)


async def test_urgent_clips_go_first_even_inside_a_long_one(stub, gate):
    # Each call has a speed of its own, by which the gate knows it.
    calls = []
    for text, speed, priority in [
        ("One. Two.", 3, PRIORITY_BACKGROUND),
        ("Yes.", 2, PRIORITY_NORMAL),
        ("Yes.", 1, PRIORITY_URGENT),
    ]:
        calls.append(call(stub, text, speed=speed, priority=priority))
        await until_metric("myra_tts_active_clips", len(calls))
    gate.opened.set()
    await asyncio.gather(*calls)
    assert gate.speeds == [3, 1, 2, 3]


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
    assert all(response.audio for response in await asyncio.gather(*waiting))
    assert gate.speeds == [2, 1, 1]
    assert len(gate.errors) == 1
    assert "terminate" in gate.errors[0]
    assert (await call(stub)).audio


async def test_a_failed_inference_is_internal_and_quotes_nothing(stub, monkeypatch):
    monkeypatch.setattr(Voice, "speak", lambda *_: {}["what was said"])
    failed = call(stub)
    assert (await failed.code(), await failed.details()) == (grpc.StatusCode.INTERNAL, "Synthesis failed.")


async def test_background_work_leaves_places_for_live_answers(stub, gate):
    waiting = [call(stub, priority=PRIORITY_BACKGROUND) for _ in range(2)]
    await until_metric("myra_tts_active_clips", 2)
    assert await call(stub, priority=PRIORITY_BACKGROUND).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    waiting.append(call(stub))
    await until_metric("myra_tts_active_clips", 3)
    gate.opened.set()
    assert all(response.audio for response in await asyncio.gather(*waiting))
