import { Problem } from "../page/problem.js";

const REFUSALS = {
  NotAllowedError: "microphone.denied",
  SecurityError: "microphone.denied",
  NotFoundError: "microphone.missing",
  OverconstrainedError: "microphone.missing",
};

/** Make it in a click's handler, before any `await`: browsers allow sound only after a gesture. */
export class Microphone {
  #media;
  #capture;
  #closed = false;

  constructor({ echoCancellation, onFrame, onLost }) {
    if (!isSecureContext) throw new Problem("microphone.insecure");
    // With no rate given, the context runs at the device's own.
    this.context = new AudioContext({ latencyHint: "interactive" });
    this.context.resume();
    const audio = { channelCount: 1, echoCancellation, noiseSuppression: true, autoGainControl: true };
    this.#media = navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
      throw new Problem(REFUSALS[error.name] ?? "microphone.busy");
    });
    this.opened = this.#open(onFrame, onLost);
  }

  close() {
    if (this.#closed) return;
    this.#closed = true;
    if (this.#capture) this.#capture.port.onmessage = null;
    // The user may not have answered the browser's question yet.
    this.#media.then((media) => media.getTracks().forEach((track) => track.stop())).catch(() => {});
    this.context.close();
  }

  async #open(onFrame, onLost) {
    const worklet = this.context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url)).catch(() => {
      throw new Problem("error.unreachable");
    });
    const [media] = await Promise.all([this.#media, worklet]);
    if (this.#closed) return;
    media.getAudioTracks()[0].onended = () => onLost(new Problem("microphone.lost"));
    this.#capture = new AudioWorkletNode(this.context, "capture", { channelCount: 1, channelCountMode: "explicit" });
    this.#capture.port.onmessage = ({ data }) => onFrame(data);
    // Its output is silent, but not every browser runs a node that leads nowhere.
    this.context.createMediaStreamSource(media).connect(this.#capture).connect(this.context.destination);
  }
}
