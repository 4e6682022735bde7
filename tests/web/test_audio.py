"""The resampler and the player, on their own in the browser."""

import numpy as np
import pytest

pytestmark = pytest.mark.asyncio(loop_scope="session")

# One second of a tone through the real worklet, at the given rate. It gives the frames.
CAPTURE = """async ([rate, hertz]) => {
    const context = new OfflineAudioContext(1, Math.round(rate * 1.03), rate);
    await context.audioWorklet.addModule("static/audio/capture-worklet.js");
    const buffer = context.createBuffer(1, context.length, rate);
    buffer.getChannelData(0).forEach((_, n, all) => (all[n] = 0.5 * Math.sin((2 * Math.PI * hertz * n) / rate)));
    const source = new AudioBufferSourceNode(context, { buffer });
    const capture = source.connect(new AudioWorkletNode(context, "capture"));
    capture.connect(context.destination);
    source.start();
    context.startRendering();
    const frames = [];
    await new Promise((done) => (capture.port.onmessage = ({ data }) => frames.push([...data.pcm]) === 50 && done()));
    return frames.slice(0, 50);
}"""

# A tone in uneven chunks, each with some words, through the decoder and the player. It gives what is heard.
PLAY = """async ([fromRate, toRate]) => {
    const { Player } = await import("./static/audio/player.js");
    const { byWord, ChunkDecoder } = await import("./static/audio/chunks.js");
    const context = new OfflineAudioContext(1, toRate, toRate);
    const events = [];
    const player = new Player(context, {
        started: (clip) => events.push(`started ${clip}`),
        finished: (clip) => events.push(`finished ${clip}`),
    });
    const tone = Int16Array.from({ length: fromRate }, (_, n) => 16384 * Math.sin((2 * Math.PI * 440 * n) / fromRate));
    const decoder = new ChunkDecoder(toRate);
    const cuts = [0, 1777, 1780, 5003, 0.75 * fromRate];
    ["A", "", "long word", "too."].forEach((text, seq) => {
        const samples = decoder.decode(tone.slice(cuts[seq], cuts[seq + 1]).buffer, fromRate);
        for (const part of byWord(text, samples)) player.add(part.word, part.samples);
    });
    const heard = (await context.startRendering()).getChannelData(0);
    while (!events.includes("finished too.")) await new Promise((next) => setTimeout(next));
    return [events, [...heard]];
}"""


async def test_any_devices_rate_gives_the_same_16_khz_frames_with_nothing_folded_in(tab):
    async def captured(rate, hertz):
        frames = np.array(await tab.page.evaluate(CAPTURE, [rate, hertz]))
        assert frames.shape == (50, 320)
        # The tone's sudden start rings for a moment.
        return frames.ravel()[160:] / 32767

    time_s = np.arange(160, 16000) / 16000
    for rate, hertz in [(48000, 6000), (44100, 6000), (96000, 440), (22050, 1000), (16000, 1000), (8000, 3000)]:
        error = await captured(rate, hertz) - 0.5 * np.sin(2 * np.pi * hertz * time_s)
        assert np.abs(error).max() < 0.001, rate
    for rate, hertz in [(48000, 8100), (44100, 8100), (48000, 15000)]:
        assert np.abs(await captured(rate, hertz)).max() < 0.001, rate


async def test_chunks_play_as_one_sound_at_any_rate(tab):
    for rates in [(22050, 48000), (22050, 44100), (16000, 16000), (24000, 16000)]:
        events, heard = await tab.page.evaluate(PLAY, rates)
        words, rate = ("A", "", "long", "word", "too."), rates[1]
        assert events == [f"{event} {word}" for word in words for event in ("started", "finished")]
        # After the lead and the fade, and before the end.
        places = np.arange(rate // 20, rate * 7 // 10)
        expected = 0.5 * np.sin(2 * np.pi * 440 * (places - rate // 50) / rate)
        assert np.abs(np.array(heard)[places] - expected).max() < 0.002, rates
