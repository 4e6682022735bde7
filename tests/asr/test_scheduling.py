"""Who waits for whom. The real Whisper is held at a gate, so that each race has one outcome."""

import asyncio
import logging
import threading
from contextlib import asynccontextmanager

import grpc
import pytest
from prometheus_client import REGISTRY

from myra_asr.engine import Engine
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND
from tests.asr.calls import served
from tests.support.speech import RATE, silence

SENTENCE = "What is the weather like in London today?"


class Gate:
    """Stands in for a model. Calls of one method wait until the gate opens, and all are recorded."""

    def __init__(self, model, held):
        self._model, self._held = model, held
        self._open = threading.Event()
        self.open = self._open.set
        self.calls = []

    def __getattr__(self, name):
        def call(*args):
            self.calls.append((name, args))
            if name == self._held:
                assert self._open.wait(30)
            return member(*args)

        member = getattr(self._model, name)
        return call if callable(member) else member

    def arguments(self, method):
        return [args for name, args in self.calls if name == method]

    async def reached(self):
        await eventually(lambda: self.arguments(self._held))


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def gated(vad, whisper):
    @asynccontextmanager
    async def start():
        gate = Gate(whisper, "encode")
        async with served(Engine(vad, gate, None)) as asr:
            try:
                yield asr, gate
            finally:
                gate.open()

    return start


async def test_urgent_finals_go_first_and_partials_do_not_queue(gated, say):
    async with gated() as (asr, gate):
        running, file, talker = (
            await asr.open(),
            await asr.open(priority=PRIORITY_BACKGROUND),
            await asr.open(disable_partials=False),
        )
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        await file.speak(say("Open the window.") + silence(1))
        await talker.speak(say(SENTENCE), chunk_samples=1600)
        await talker.speak(silence(1))
        gate.open()
        for call in (running, file, talker):
            await call.finish()

    short, long, middle = (len(audio) for audio, _ in gate.arguments("encode"))
    assert short < middle < long
    assert not talker.all("partial")


async def test_a_waiting_draft_is_withdrawn_by_more_speech(gated, say):
    async with gated() as (asr, gate):
        running, call = await asr.open(), await asr.open()
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        await call.speak(say("Open the window.") + silence(0.4))
        await call.speak(say("Then close the door.") + silence(1))
        gate.open()
        await call.finish()
    assert call.kinds == ["speech_started", "speech_paused"] * 2 + ["final", "flushed"]
    assert len(gate.arguments("encode")) == 2


async def test_a_pause_ends_a_running_partial_early_and_partials_then_rest(vad, whisper, say):
    gate = Gate(whisper, "encode")
    engine = Engine(vad, gate, None)
    async with served(engine) as asr:
        call = await asr.open(disable_partials=False)
        await call.speak(say(SENTENCE)[: 4 * RATE])
        await gate.reached()
        await call.speak(say(SENTENCE)[4 * RATE :] + silence(1))
        await asyncio.sleep(1)
        gate.open()
        await call.finish()
        assert not engine.has_time_to_spare
    assert (len(gate.arguments("encode")), len(gate.arguments("read"))) == (2, 1)
    assert not call.all("partial")


async def test_no_partial_starts_once_silence_has_begun(vad, whisper, say):
    gate = Gate(whisper, None)
    async with served(Engine(vad, gate, None)) as asr:
        end_sample = (await asr.hear(say(SENTENCE))).all("final")[0].end_sample
        call = await asr.open(disable_partials=False)
        await call.speak((say(SENTENCE) + silence(1))[: 2 * (end_sample + 1024)])
        assert call.kinds == ["speech_started"]
        await call.finish()
    assert len(gate.arguments("encode")) == 2


async def test_clear_drops_unfinished_utterances_and_still_answers_a_flush(gated, say):
    async with gated() as (asr, gate):
        call = await asr.open()
        await call.speak(say("Open the window.") + silence(1))
        await gate.reached()
        await call.send(flush={})
        await call.speak(say("Close the door."))
        await call.send(clear={})
        await call.until("cleared")
        assert call.kinds[-2:] == ["flushed", "cleared"]
        gate.open()
        await call.speak(silence(0.1) + say("Good morning."))
        await call.finish()
    assert (call.text, call.all("final")[0].utterance_id) == ("good morning", 3)


async def test_acknowledgements_stop_while_too_much_speech_waits(gated, say):
    unit = say("Good morning.") + silence(0.8)
    async with gated() as (asr, gate):
        call = await asr.open()
        for _ in range(25):
            await call.send(audio={"pcm": unit})
        reading = asyncio.create_task(call.until("final"))
        await eventually(lambda: len(call.all("audio_consumed")) >= 10)
        await asyncio.sleep(0.5)
        assert len(call.all("audio_consumed")) <= 21
        gate.open()
        await reading
        await call.finish()
    assert len(call.all("audio_consumed")) == 25
    assert call.text == " ".join(["good morning"] * 25)


@pytest.mark.parametrize(("request_between", "hint"), [(None, "I would like"), ("turn_ended", ""), ("clear", "")])
async def test_a_fragment_has_the_turns_earlier_text_as_context(vad, whisper, say, request_between, hint):
    gate = Gate(whisper, None)
    async with served(Engine(vad, gate, None)) as asr:
        call = await asr.open()
        await call.speak(say("I would like") + silence(1.2))
        await call.first("final")
        if request_between:
            await call.send(**{request_between: {}})
        await call.speak(say("some coffee."))
        await call.finish()
    assert whisper.text(gate.arguments("read")[1][2]).rstrip(".") == hint
    assert call.text == "i would like some coffee"


async def test_the_turn_model_hears_the_turn_and_delays_nothing(vad, whisper, turn_model, say):
    gate = Gate(turn_model, "probability")
    first, second = say("I would like") + silence(1.2), say("some coffee.") + silence(1)
    async with served(Engine(vad, whisper, gate)) as asr:
        call = await asr.open()
        await call.speak(first)
        await gate.reached()
        await call.speak(second)
        await call.send(flush={})
        await call.until("flushed")
        assert call.text == "i would like some coffee"
        gate.open()
        await call.until("end_of_turn")
        await call.send(turn_ended={})
        await call.speak(second)
        await call.until("end_of_turn")
    assert [verdict.utterance_id for verdict in call.all("end_of_turn")] == [2, 3]
    _, whole_turn, next_turn = (2 * len(audio) for (audio,) in gate.arguments("probability"))
    assert next_turn < len(second) and len(first) < whole_turn


@pytest.mark.parametrize("cancel", [True, False])
async def test_a_hang_up_frees_its_place_and_drops_its_work(gated, say, caplog, cancel):
    async with gated() as (asr, gate):
        call = await asr.open()
        await call.speak((say("Open the window.") + silence(1)) * 3)
        await gate.reached()
        await call.send(flush={})
        if cancel:
            call.rpc.cancel()
        else:
            await call.rpc.done_writing()
            assert await call.rpc.read() is grpc.aio.EOF
            assert await call.rpc.code() == grpc.StatusCode.OK
        await eventually(lambda: REGISTRY.get_sample_value("myra_asr_open_streams") == 0)
        gate.open()
        assert (await asr.hear(say("Good morning."))).text == "good morning"
    assert len(gate.arguments("read")) == 1
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_failed_decode_ends_only_its_own_stream(asr, whisper, say, monkeypatch):
    def out_of_memory(*_):
        raise RuntimeError("CUDA failed with error out of memory")

    bystander = await asr.open()
    with monkeypatch.context() as patch, pytest.raises(grpc.aio.AioRpcError):
        patch.setattr(whisper, "encode", out_of_memory)
        call = await asr.open()
        await call.speak(say("Stop.") + silence(1))
        await call.until("final")
    await bystander.speak(say("Good morning."))
    assert (await bystander.finish()).text == "good morning"
