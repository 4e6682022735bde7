"""Who waits for whom. The real Whisper is held at a gate, so that each race has one outcome."""

import asyncio
import logging
import threading

import grpc
import pytest
from prometheus_client import REGISTRY

from myra_asr.inference import Inference
from myra_asr.whisper.engine import WhisperEngine
from myra_asr.whisper.stages import Encode, Read
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_URGENT
from tests.asr.calls import served, transcribe
from tests.asr.gate import Gate, eventually, gated
from tests.support.speech import RATE, silence

SENTENCE = "What is the weather like in London today?"


@pytest.fixture
def recorded(whisper):
    gate = Gate(whisper, "run")
    gate.open()
    return gate


async def test_live_finals_go_first_then_a_first_partial_then_files(vad, whisper, say):
    async with gated(vad, whisper) as (asr, gate):
        running, file, talker, waiter = (
            await asr.open(),
            await asr.open(priority=PRIORITY_BACKGROUND, prompt="file"),
            await asr.open(disable_partials=False, prompt="talk"),
            await asr.open(prompt="wait"),
        )
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        await file.speak(say("Open the window.") + silence(1))
        await talker.speak(say(SENTENCE), chunk_samples=1600)
        await waiter.speak(say("Close the door.") + silence(1))
        gate.open()
        assert "the weather" in (await talker.until("partial")).text
        await file.finish()
    assert [whisper.text(row.hint) for row in gate.rows(Read)] == ["", "wait", "talk", "file"]


async def test_later_partials_do_not_queue(vad, recorded, say):
    async with served(Inference(vad, WhisperEngine(recorded), None)) as asr:
        talker, other = await asr.open(disable_partials=False), await asr.open()
        await talker.speak(say(SENTENCE)[: 3 * RATE], chunk_samples=1600)
        await talker.first("partial")
        recorded.close()
        await other.speak(say("Stop.") + silence(1))
        await talker.speak(say(SENTENCE)[3 * RATE :] + say(SENTENCE), chunk_samples=1600)
        recorded.open()
        await other.finish()
        await asyncio.sleep(0.5)
        assert len(recorded.rows(Encode)) == 2


async def test_a_waiting_first_partial_outlives_a_pause(vad, whisper, say):
    async with gated(vad, whisper) as (asr, gate):
        running, talker = await asr.open(), await asr.open(disable_partials=False)
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        await talker.speak(say(SENTENCE) + silence(0.4) + say("And tomorrow?"), chunk_samples=1600)
        gate.open()
        assert (await talker.until("partial")).end_sample < 1.5 * RATE
        assert talker.kinds == ["speech_started", "speech_paused", "speech_started", "partial"]
        await talker.finish()


async def test_a_first_partial_waits_for_the_final_before_it(vad, whisper, say):
    async with gated(vad, whisper) as (asr, gate):
        call = await asr.open(disable_partials=False)
        await call.speak(say("Stop.") + silence(1))
        await call.speak(say(SENTENCE), chunk_samples=1600)
        gate.open()
        assert (await call.until("partial")).utterance_id == 2
        assert call.kinds[-2:] == ["final", "partial"]


@pytest.mark.parametrize("goes_on", [False, True])
async def test_a_decode_begins_before_its_pause_is_confirmed(asr, vad, recorded, say, goes_on):
    end_sample = (await asr.hear(say(SENTENCE))).all("final")[0].end_sample
    lull = (say(SENTENCE) + silence(1))[: 2 * (end_sample + 1024)]
    rest = say("And tomorrow?") if goes_on else b""
    async with served(Inference(vad, WhisperEngine(recorded), None)) as watched:
        call = await watched.open()
        await call.speak(lull)
        await eventually(lambda: recorded.rows(Read))
        assert call.kinds == ["speech_started"]
        await call.speak(rest + silence(0.4))
        await call.first("draft")
        await call.finish()
    assert call.all("final") == (await asr.hear(lull + rest)).all("final")
    assert len(recorded.rows(Encode)) == 1 + goes_on


async def test_a_waiting_draft_is_withdrawn_by_more_speech(vad, whisper, say):
    async with gated(vad, whisper) as (asr, gate):
        running, call = await asr.open(), await asr.open()
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        await call.speak(say("Open the window.") + silence(0.4))
        await call.speak(say("Then close the door.") + silence(1))
        gate.open()
        await call.finish()
    assert call.kinds == ["speech_started", "speech_paused"] * 2 + ["final", "flushed"]
    assert len(gate.rows(Encode)) == 2


async def test_a_pause_ends_a_running_partial_early_and_partials_then_rest(vad, whisper, say):
    gate = Gate(whisper, "run")
    engine = Inference(vad, WhisperEngine(gate), None)
    async with served(engine) as asr:
        call = await asr.open(disable_partials=False)
        await call.speak(say(SENTENCE)[: 4 * RATE])
        await gate.reached()
        await call.speak(say(SENTENCE)[4 * RATE :] + silence(1))
        await asyncio.sleep(1)
        gate.open()
        await call.finish()
        assert not engine.has_time_to_spare
    assert (len(gate.rows(Encode)), len(gate.rows(Read))) == (2, 1)
    assert not call.all("partial")


async def test_no_partial_starts_once_silence_has_begun(vad, recorded, say):
    async with served(Inference(vad, WhisperEngine(recorded), None)) as asr:
        end_sample = (await asr.hear(say(SENTENCE))).all("final")[0].end_sample
        call = await asr.open(disable_partials=False)
        await call.speak((say(SENTENCE) + silence(1))[: 2 * (end_sample + 1024)])
        assert call.kinds == ["speech_started"]
        await call.finish()
    assert len(recorded.rows(Encode)) == 2


async def test_clear_drops_unfinished_utterances_and_still_answers_a_flush(vad, whisper, say):
    async with gated(vad, whisper) as (asr, gate):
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


async def test_acknowledgements_stop_while_too_much_speech_waits(vad, whisper, say, monkeypatch):
    monkeypatch.setattr("myra_asr.transcripts._MAX_BACKLOG_SAMPLES", 6 * RATE)
    unit = say("Good morning.") + silence(0.8)
    async with gated(vad, whisper) as (asr, gate):
        call = await asr.open()
        for _ in range(7):
            await call.send(audio={"pcm": unit})
        reading = asyncio.create_task(call.until("final"))
        await eventually(lambda: len(call.all("audio_consumed")) >= 3)
        await asyncio.sleep(0.5)
        assert len(call.all("audio_consumed")) <= 4
        gate.open()
        await reading
        await call.finish()
    assert len(call.all("audio_consumed")) == 7
    assert call.text == " ".join(["good morning"] * 7)


@pytest.mark.parametrize(("request_between", "hint"), [(None, "I would like"), ("turn_ended", ""), ("clear", "")])
async def test_a_fragment_has_the_turns_earlier_text_as_context(vad, recorded, say, request_between, hint):
    async with served(Inference(vad, WhisperEngine(recorded), None)) as asr:
        call = await asr.open()
        await call.speak(say("I would like") + silence(1.2))
        await call.first("final")
        if request_between:
            await call.send(**{request_between: {}})
        await call.speak(say("some coffee."))
        await call.finish()
    assert recorded.text(recorded.rows(Read)[1].hint).rstrip(".") == hint
    assert call.text == "i would like some coffee"


async def test_the_turn_model_hears_the_turn_and_delays_nothing(vad, whisper, turn_model, say):
    gate = Gate(turn_model, "probability")
    first, second = say("I would like") + silence(1.2), say("some coffee.") + silence(1)
    async with served(Inference(vad, WhisperEngine(whisper), gate)) as asr:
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
    _, whole_turn, next_turn = (2 * len(audio) for audio in gate.calls)
    assert next_turn < len(second) and len(first) < whole_turn


async def test_the_turn_model_runs_after_the_encoder_and_beside_the_search(vad, whisper, turn_model, say):
    encoder, turns = Gate(whisper, "run"), Gate(turn_model, "probability")
    turns.open()
    engine = WhisperEngine(encoder)
    run = engine.run

    def held_after_one_stage(rows):
        results = run(rows)
        encoder.close()
        return results

    engine.run = held_after_one_stage
    async with served(Inference(vad, engine, turns)) as asr:
        call = await asr.open()
        await call.speak(say("Open the window.") + silence(0.4))
        await encoder.reached()
        await asyncio.sleep(0.1)
        assert not turns.calls
        encoder.open()
        await call.until("end_of_turn")
        assert "draft" not in call.kinds
        call.rpc.cancel()
        encoder.open()


async def test_a_silent_file_is_judged_off_the_event_loop_and_rests_during_live_speech(vad, whisper):
    threads = []

    class WatchedVad:
        def step(self, window, state):
            threads.append(threading.current_thread())
            return vad.step(window, state)

    inference = Inference(WatchedVad(), WhisperEngine(whisper), None)
    async with served(inference) as asr:
        inference.hold_files_for(PRIORITY_URGENT)
        file = asyncio.create_task(transcribe(asr, {"options": {}}, {"audio": {"pcm": silence(2)}}))
        await asyncio.sleep(0.3)
        assert not threads
        assert await file == []
    assert threads.count(threading.current_thread()) <= 1 < len(threads)  # The last, unfinished frame.


@pytest.mark.parametrize("cancel", [True, False])
async def test_a_hang_up_frees_its_place_and_drops_its_work(vad, whisper, say, caplog, cancel):
    async with gated(vad, whisper) as (asr, gate):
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
    assert len(gate.rows(Read)) == 1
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
