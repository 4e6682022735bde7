// Plays clips back to back on the audio clock, in the order they were added, whichever is decoded first.

import { loudness } from "./format.js";

// A start time that has passed when the audio thread sees it would make the next clip overlap.
const LEAD_S = 0.02;
// A cut in the middle of a wave would click.
const FADE_S = 0.012;

export class Player {
  #context;
  #output;
  #samples = new Float32Array(1024);
  #listener;
  #queue = [];
  #paused = false;

  /** `listener` has `started(clip, heardAt)`, `finished(clip)` and `undecodable(clip)`. */
  constructor(context, listener) {
    this.#context = context;
    this.#listener = listener;
    this.#output = new AnalyserNode(context, { fftSize: this.#samples.length });
    this.#output.connect(context.destination);
  }

  get paused() {
    return this.#paused;
  }

  get level() {
    this.#output.getFloatTimeDomainData(this.#samples);
    return loudness(this.#samples.reduce((sum, sample) => sum + sample * sample, 0) / this.#samples.length);
  }

  /** From the audio clock to the loudspeaker, which over Bluetooth is a fifth of a second. */
  get delayS() {
    return this.#context.baseLatency + (this.#context.outputLatency ?? 0);
  }

  holds(matches) {
    return this.#queue.some((entry) => matches(entry.clip));
  }

  async add(clip, encoded) {
    const entry = { clip, buffer: null, playedS: 0, started: false, sound: null };
    this.#queue.push(entry);
    try {
      entry.buffer = await this.#context.decodeAudioData(encoded);
    } catch {
      if (this.#remove(entry)) this.#listener.undecodable(clip);
    }
    this.#schedule();
  }

  pause() {
    this.#paused = true;
    this.#queue.forEach((entry) => this.#silence(entry));
  }

  resume() {
    this.#paused = false;
    this.#schedule();
  }

  /** Also ends a pause. What is left moves up. */
  drop(matches) {
    this.pause();
    this.#queue = this.#queue.filter((entry) => !matches(entry.clip));
    this.resume();
  }

  #schedule() {
    if (this.#paused) return;
    let at = this.#context.currentTime + LEAD_S;
    for (const entry of this.#queue) {
      if (!entry.buffer) break;
      entry.sound ??= this.#sound(entry, at);
      at = Math.max(entry.sound.endsAt, this.#context.currentTime);
    }
    const [head] = this.#queue;
    if (head?.sound && !head.started) {
      head.started = true;
      this.#listener.started(head.clip, head.sound.startsAt + this.delayS);
    }
  }

  #sound(entry, startsAt) {
    const source = new AudioBufferSourceNode(this.#context, { buffer: entry.buffer });
    const volume = new GainNode(this.#context);
    if (entry.playedS) volume.gain.setValueAtTime(0, startsAt).linearRampToValueAtTime(1, startsAt + FADE_S);
    source.connect(volume).connect(this.#output);
    source.onended = () => {
      this.#remove(entry);
      this.#listener.finished(entry.clip);
      this.#schedule();
    };
    source.start(startsAt, entry.playedS);
    return { source, volume, startsAt, endsAt: startsAt + entry.buffer.duration - entry.playedS };
  }

  #silence(entry) {
    if (!entry.sound) return;
    const { source, volume, startsAt } = entry.sound;
    const now = this.#context.currentTime;
    source.onended = null;
    volume.gain
      .cancelScheduledValues(now)
      .setValueAtTime(1, now)
      .linearRampToValueAtTime(0, now + FADE_S);
    source.stop(now + FADE_S);
    entry.playedS = Math.min(entry.buffer.duration, entry.playedS + Math.max(0, now - startsAt));
    entry.sound = null;
  }

  #remove(entry) {
    const index = this.#queue.indexOf(entry);
    if (index >= 0) this.#queue.splice(index, 1);
    return index >= 0;
  }
}
