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

# Three clips whose decoding ends last to first.
PLAY = """async () => {
    const { Player } = await import("./static/audio/player.js");
    const context = new AudioContext();
    const decoded = [];
    context.decodeAudioData = (seconds) =>
        new Promise((done) => decoded.unshift(() => done(context.createBuffer(1, seconds * 16000, 16000))));
    const events = [];
    await new Promise(async (done) => {
        const player = new Player(context, {
            started: (clip) => events.push(`started ${clip}`),
            finished: (clip) => events.push(`finished ${clip}`) && clip === 2 && done(),
        });
        [0.25, 0.125, 0.0625].forEach((seconds, clip) => player.add(clip, seconds));
        for (const finish of decoded) await new Promise((next) => setTimeout(next, 0, finish()));
    });
    return events;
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


async def test_clips_play_in_order_and_back_to_back_however_decoding_ends(tab):
    await tab.box.click()
    assert await tab.page.evaluate(PLAY) == [
        f"{event} {clip}" for clip in range(3) for event in ("started", "finished")
    ]
    first, second, third = await tab.spied("sounds")
    assert [first["duration"], second["duration"], third["duration"]] == [0.25, 0.125, 0.0625]
    assert [second["at"], third["at"]] == pytest.approx([first["at"] + 0.25, first["at"] + 0.375])
