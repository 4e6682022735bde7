"""A gateway whose recogniser takes files, the official SDK in front of it, and sounds to send."""

import asyncio
import io
from dataclasses import dataclass, field

import av
import numpy as np
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from myra_protos.asr.v1 import asr_pb2
from myra_service.grpc_options import ADMITTED
from tests.support.fake_services import FakeAsr


@dataclass
class Heard:
    options: asr_pb2.TranscribeOptions
    audio: bytearray = field(default_factory=bytearray)
    closed: bool = False


class FileAsr(FakeAsr):
    """Reads all audio once `reads` is set, and then plays `script`: segments, events to wait for, and a status."""

    def __init__(self):
        super().__init__()
        self.files = []
        self.reads = asyncio.Event()
        self.reads.set()
        self.script = [segment("Good morning.", 0.5, 1.5)]

    async def Transcribe(self, requests, context):
        if self.refusal:
            await context.abort(self.refusal)
        self.files.append(heard := Heard((await anext(requests)).options))
        try:
            await context.send_initial_metadata([ADMITTED])
            await self.reads.wait()
            async for request in requests:
                heard.audio += request.audio.pcm
            for step in self.script:
                if isinstance(step, asyncio.Event):
                    await step.wait()
                elif isinstance(step, asr_pb2.Transcript):
                    yield asr_pb2.TranscribeResponse(segment=step)
                else:
                    await context.abort(step)
        finally:
            heard.closed = True


def segment(text, start_s, end_s, language="en"):
    samples = {"start_sample": round(16000 * start_s), "end_sample": round(16000 * end_s)}
    reading = {"tokens": [7, 8], "mean_logprob": -0.25, "no_speech_probability": 0.125}
    return asr_pb2.Transcript(text=text, language=language, reading=reading, **samples)


def sdk(url, token):
    http = DefaultAsyncHttpxClient(verify=False, trust_env=False)
    return AsyncOpenAI(base_url=f"{url}/v1", api_key=token, max_retries=0, http_client=http)


async def fault(call):
    """The status, code and field of a refusal."""
    try:
        await call
    except Exception as error:
        return error.status_code, error.code, error.param
    raise AssertionError("It was not refused.")


async def logged(gateway, *columns):
    await gateway.idle()
    await gateway.resources.store.requests.flush()
    return [tuple(row) for row in gateway.sql(f"select {', '.join(columns)} from requests order by created_at")]


def tone(seconds, rate):
    return (8000 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype("<i2")


def pitch(pcm, rate):
    second = np.frombuffer(pcm, "<i2")[rate // 4 :][:rate]
    return np.abs(np.fft.rfft(second, rate)).argmax()


class _Unseekable:
    def __init__(self, file):
        self.write = file.write


def recording(
    seconds=2, container="wav", codec="pcm_s16le", rate=16000, layout="mono", *, video=None, live=False, at_s=(0,)
):
    """`live` writes as a browser or a pipe does, which cannot go back to put the length in."""
    file = io.BytesIO()
    with av.open(_Unseekable(file) if live else file, "w", format=container) as output:
        pictures = video and output.add_stream(video, rate=25, width=32, height=32, pix_fmt="yuv420p")
        sound = codec and output.add_stream(codec, rate=rate, layout=layout)
        if pictures:
            frames = [av.VideoFrame(32, 32, "yuv420p") for _ in range(5)]
            output.mux([packet for frame in (*frames, None) for packet in pictures.encode(frame)])
        if sound:
            for start_s in at_s:
                frame = av.AudioFrame.from_ndarray(tone(seconds, rate)[None], "s16", "mono")
                frame.sample_rate, frame.pts = rate, start_s * rate
                output.mux(sound.encode(frame))
            output.mux(sound.encode(None))
    return file.getvalue()
