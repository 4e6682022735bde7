"""The ASR service beside plain faster-whisper: word errors, the time of a final, and what becomes a turn.

Both sides run the same model, greedily, on the same threads, in turn on each recording. They know the same about the
language: either both are told it, or both detect it and may choose among the supported ones.
"""

import asyncio
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import grpc
import jiwer
from faster_whisper import WhisperModel
from rich.table import Table

from myra_asr.audio import from_pcm
from myra_asr.main import load
from myra_asr.settings import AsrSettings
from myra_bench.progress import track
from myra_bench.recordings import RATE, Recording
from myra_protos.asr.v1.asr_pb2 import Audio, Configure, Flush, StreamRequest, Transcript
from myra_protos.asr.v1.asr_pb2_grpc import AsrStub
from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.grpc_server import serving
from myra_service.model_cache import Kind, ModelCache

LANGUAGES = ("de", "en", "fr")
# Lets the last utterance close by silence, as it does live.
_TRAILING_SILENCE = bytes(2 * RATE)
_RECORDING_TIMEOUT_S = 600


@dataclass(frozen=True)
class Outcome:
    """What the service made of one recording."""

    finals: tuple[Transcript, ...]
    # From each utterance's last pause to its final, summed.
    finals_s: float

    @property
    def text(self) -> str:
        return " ".join(final.text for final in self.finals if final.text and final.language in LANGUAGES)

    @property
    def is_foreign(self) -> bool:
        return any(final.language not in LANGUAGES for final in self.finals)


# For each kind of recording: what is counted, and whether an outcome is a case of it.
_CHECKS: dict[str, tuple[str, Callable[[Outcome], bool]]] = {
    "sentences": ("reported as foreign", lambda outcome: outcome.is_foreign),
    "noise": ("heard as speech", lambda outcome: bool(outcome.text) or outcome.is_foreign),
    "short": ("heard as words", lambda outcome: bool(outcome.text)),
    "other_language": ("skipped whole", lambda outcome: outcome.is_foreign and not outcome.text),
    "commands": ("heard, with nothing skipped", lambda outcome: bool(outcome.text) and not outcome.is_foreign),
    "pauses": ("heard, with nothing skipped", lambda outcome: bool(outcome.text) and not outcome.is_foreign),
}


@dataclass(frozen=True)
class Score:
    """Of the sentences in one language, or in `all`. Times are medians."""

    language: str
    sentences: int
    wer_percent: float
    plain_wer_percent: float
    final_s: float
    plain_s: float


@dataclass(frozen=True)
class Count:
    kind: str
    what: str
    cases: int
    recordings: int


@dataclass(frozen=True)
class AsrResult:
    model: str
    threads: int
    language_told: bool
    scores: tuple[Score, ...]
    counts: tuple[Count, ...]


@dataclass(frozen=True)
class _Pair:
    recording: Recording
    outcome: Outcome
    plain_text: str
    plain_s: float


def run(recordings: Sequence[Recording], settings: AsrSettings, tell_language: bool = False) -> AsrResult:
    """With `tell_language`, a recording in no supported language is sent as English."""
    outcomes, pairs = asyncio.run(_measure(track(recordings, "Recognition"), settings, tell_language))
    groups = {code: [pair for pair in pairs if pair.recording.language == code] for code in LANGUAGES} | {"all": pairs}
    return AsrResult(
        settings.asr_model,
        settings.asr_threads,
        tell_language,
        scores=tuple(_score(language, group) for language, group in groups.items() if group),
        counts=tuple(
            Count(kind, what, sum(map(is_case, outcomes[kind])), len(outcomes[kind]))
            for kind, (what, is_case) in _CHECKS.items()
            if kind in outcomes
        ),
    )


def render(result: AsrResult) -> Table:
    language = "told" if result.language_told else "detected"
    table = Table(
        "", "Service", "Plain", "Difference", title=f"{result.model}, {result.threads} threads, language {language}"
    )
    for score in result.scores:
        table.add_row(
            f"WER, {score.language} ({score.sentences})",
            f"{score.wer_percent:.1f}%",
            f"{score.plain_wer_percent:.1f}%",
            f"{score.wer_percent - score.plain_wer_percent:+.1f}",
        )
    for score in result.scores[-1:]:
        times = f"{score.final_s * 1000:.0f} ms", f"{score.plain_s * 1000:.0f} ms"
        table.add_row("Median time of a final", *times, f"× {score.final_s / score.plain_s:.2f}", end_section=True)
    for count in result.counts:
        table.add_row(f"{count.kind} {count.what}", f"{count.cases} of {count.recordings}")
    return table


def word_error_percent(references: Iterable[str], texts: Iterable[str]) -> float:
    """Over all words together."""
    return 100 * jiwer.wer(plain_words(references), plain_words(texts))


def plain_words(lines: Iterable[str]) -> list[str]:
    """Without case and punctuation."""
    return [" ".join(re.findall(r"\w+", line.lower())) for line in lines]


async def _measure(
    recordings: Iterable[Recording], settings: AsrSettings, tell_language: bool
) -> tuple[dict[str, list[Outcome]], list[_Pair]]:
    outcomes: dict[str, list[Outcome]] = {}
    pairs = []
    async with (
        load(settings.model_copy(update={"turn_model": None})) as service,
        serving(service) as port,
        grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel,
    ):
        model = WhisperModel(
            str(ModelCache(settings.model_dir).require(Kind.WHISPER, settings.asr_model)),
            settings.asr_device,
            compute_type=settings.asr_compute_type,
            cpu_threads=settings.asr_threads,
        )
        await asyncio.to_thread(_plain, model, _TRAILING_SILENCE, "en")  # The service is warm too.
        for recording in recordings:
            pcm = recording.pcm()
            own_language = recording.language if recording.language in LANGUAGES else None
            language = (own_language or "en") if tell_language else None
            outcome = await _stream(channel, pcm, language)
            outcomes.setdefault(recording.kind, []).append(outcome)
            if recording.kind == "sentences" and recording.reference and own_language:
                pairs.append(_Pair(recording, outcome, *await asyncio.to_thread(_plain, model, pcm, language)))
    return outcomes, pairs


async def _stream(channel: grpc.aio.Channel, pcm: bytes, language: str | None) -> Outcome:
    call = AsrStub(channel).Stream(timeout=_RECORDING_TIMEOUT_S)
    configure = Configure(language=language or "", expected_languages=LANGUAGES, disable_partials=True)
    await call.write(StreamRequest(configure=configure))
    await call.write(StreamRequest(audio=Audio(pcm=pcm + _TRAILING_SILENCE)))
    await call.write(StreamRequest(flush=Flush()))
    finals = []
    paused_at_s: dict[int, float] = {}
    last_final_at_s = finals_s = 0.0
    async for event in call:
        now_s = time.perf_counter()
        match event.WhichOneof("event"):
            case "speech_paused":
                paused_at_s[event.speech_paused.utterance_id] = now_s
            case "final":
                finals.append(event.final)
                finals_s += now_s - max(paused_at_s[event.final.utterance_id], last_final_at_s)
                last_final_at_s = now_s
            case "flushed":
                await call.done_writing()
            case _:
                pass
    return Outcome(tuple(finals), finals_s)


def _plain(model: WhisperModel, pcm: bytes, language: str | None) -> tuple[str, float]:
    audio = from_pcm(pcm)
    start_s = time.perf_counter()
    segments, info = model.transcribe(audio, language=language, beam_size=1, temperature=0)
    text = "".join(segment.text for segment in segments)
    took_s = time.perf_counter() - start_s
    if info.language not in LANGUAGES:
        # The service may choose among the supported languages, so this side gets a second call, which is not timed.
        text, _ = _plain(model, pcm, max(LANGUAGES, key=dict(info.all_language_probs).__getitem__))
    return text, took_s


def _score(language: str, pairs: list[_Pair]) -> Score:
    references = [pair.recording.reference or "" for pair in pairs]
    return Score(
        language,
        len(pairs),
        word_error_percent(references, (pair.outcome.text for pair in pairs)),
        word_error_percent(references, (pair.plain_text for pair in pairs)),
        statistics.median(pair.outcome.finals_s for pair in pairs),
        statistics.median(pair.plain_s for pair in pairs),
    )
