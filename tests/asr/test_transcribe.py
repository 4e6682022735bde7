import grpc
import pytest

from myra_protos.asr.v1.asr_pb2 import TranscribeRequest
from tests.asr.calls import plain
from tests.support.speech import RATE, silence


async def transcribe(asr, *requests):
    return [answer.segment async for answer in asr.stub.Transcribe(TranscribeRequest(**each) for each in requests)]


async def test_a_recording_gives_timed_segments(asr, say):
    first = silence(1) + say("The meeting starts after lunch tomorrow.") + silence(2)
    pcm = first + say("Bring the report.")
    chunks = ({"audio": {"pcm": pcm[start : start + 30_000]}} for start in range(0, len(pcm), 30_000))

    segments = await transcribe(asr, {"options": {}}, *chunks)

    assert [(plain(segment.text), segment.language) for segment in segments] == [
        ("the meeting starts after lunch tomorrow", "en"),
        ("bring the report", "en"),
    ]
    times = [sample for segment in segments for sample in (segment.start_sample, segment.end_sample)]
    assert times == pytest.approx([RATE, len(first) / 2 - 2 * RATE, len(first) / 2, len(pcm) / 2], abs=0.2 * RATE)


@pytest.mark.parametrize("audio", [[], [{"audio": {"pcm": silence(3)}}]])
async def test_no_speech_gives_no_segment(asr, audio):
    assert await transcribe(asr, {"options": {}}, *audio) == []


@pytest.mark.parametrize(
    "requests",
    [
        [],
        [{"audio": {}}],
        [{"options": {}}] * 2,
        [{"options": {"language": "xx"}}],
        [{"options": {}}, {"audio": {"pcm": b"1"}}],
    ],
)
async def test_broken_requests_are_refused(asr, requests):
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await transcribe(asr, *requests)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
