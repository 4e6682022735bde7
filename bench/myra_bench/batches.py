"""What batching across streams buys: the time until 1, 2, 4 ... finals that arrive together are all out.

The finals go straight to the service's inference, and each text is compared with the one that its clip gives alone.
"""

import asyncio
import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import REGISTRY
from rich.table import Table

from myra_asr.audio import RATE, AudioBuffer, from_pcm
from myra_asr.engine import Job, Transcript
from myra_asr.inference import Inference
from myra_asr.language import Languages
from myra_asr.main import load_inference
from myra_asr.segmenter import Closed, Segmenter
from myra_asr.settings import AsrSettings
from myra_asr.vad import VadStream
from myra_bench.asr import LANGUAGES, word_error_percent
from myra_bench.recordings import Recording, load_recordings
from myra_protos.common.v1.priority_pb2 import PRIORITY_URGENT
from myra_service.errors import SetupError
from myra_service.model_cache import Kind, asr_kind

SIZES = (1, 2, 4, 8, 16, 32, 64)
_KINDS = ("sentences", "commands")


@dataclass(frozen=True)
class Burst:
    finals_at_once: int
    # Medians over the bursts of this size: until the last final was out, and of the same clips one after another.
    took_s: float
    alone_s: float
    # For Whisper, rows with another window or prompt length go in another call, so this may be less than the burst.
    mean_rows_read: float
    differing_texts: int
    finals: int


@dataclass(frozen=True)
class Agreement:
    """With the same model in float32 on the CPU, each clip alone."""

    differing_texts: int
    finals: int
    differing_words_percent: float


@dataclass(frozen=True)
class BatchesResult:
    model: str
    device: str
    compute_type: str
    max_batch: int
    bursts: tuple[Burst, ...]
    against_cpu: Agreement | None = None


@dataclass(frozen=True)
class _Solo:
    job: Job
    heard: Transcript
    took_s: float


def run(
    folder: Path,
    settings: AsrSettings,
    sizes: Sequence[int] = SIZES,
    track: Callable[[Sequence[int]], Iterable[int]] = iter,
    against_cpu: bool = False,
) -> BatchesResult:
    """Unless the settings limit a batch, it may be as large as the largest size. `track` can show progress."""
    if against_cpu and asr_kind(settings.asr_model) is Kind.PARAKEET:
        raise SetupError("Parakeet is converted only to int8, so there is no float32 to compare. Drop --against-cpu.")
    recordings = load_recordings(folder, *_KINDS)
    max_batch = settings.asr_max_batch or max(sizes)
    settings = settings.model_copy(update={"turn_model": None, "asr_max_batch": max_batch})
    inference = load_inference(settings)
    # A manifest lists one language after another, and a batch should hold several.
    by_language = [[each for each in recordings if each.language == language] for language in LANGUAGES]
    mixed = (each for row in itertools.zip_longest(*by_language) for each in row if each)
    jobs = list(itertools.islice((job for each in mixed for job in _jobs(inference, each)), max(SIZES)))
    if not jobs:
        raise SetupError(
            f"{folder} lists no speech to measure. It needs {' or '.join(_KINDS)} in {', '.join(LANGUAGES)}."
        )
    solos = asyncio.run(_one_by_one(inference, jobs))
    bursts = tuple(asyncio.run(_burst(inference, solos, size)) for size in track(sizes))
    agreement = _agreement(solos, settings) if against_cpu else None
    return BatchesResult(
        settings.asr_model, settings.asr_device, settings.asr_compute_type, max_batch, bursts, agreement
    )


def render(result: BatchesResult) -> Table:
    title = f"{result.model}, {result.device}, {result.compute_type}, batches of up to {result.max_batch}"
    table = Table("Finals at once", "All out", "Each", "Speed-up", "Rows in a read", "Unlike alone", title=title)
    for burst in result.bursts:
        table.add_row(
            str(burst.finals_at_once),
            f"{burst.took_s * 1000:.0f} ms",
            f"{burst.took_s * 1000 / burst.finals_at_once:.0f} ms",
            f"× {burst.alone_s / burst.took_s:.2f}",
            f"{burst.mean_rows_read:.1f}",
            f"{burst.differing_texts} of {burst.finals}",
        )
    if cpu := result.against_cpu:
        table.caption = (
            f"Unlike float32 on the CPU: {cpu.differing_texts} of {cpu.finals} texts, "
            f"{cpu.differing_words_percent:.1f}% of the words"
        )
    return table


def _jobs(inference: Inference, recording: Recording) -> list[Job]:
    pcm = recording.pcm() + bytes(2 * RATE)
    buffer = AudioBuffer()
    buffer.append(pcm)
    segmenter = Segmenter(close_after_samples=RATE)
    events = [event for frame in VadStream(inference.vad).feed(from_pcm(pcm)) for event in segmenter.feed(frame)]
    clips = [event.clip for event in events + segmenter.flush() if isinstance(event, Closed)]
    languages = Languages(expected=tuple(code for code in LANGUAGES if code in inference.languages))
    return [Job(clip, buffer.read(clip.audio_start_sample, clip.audio_end_sample), True, languages) for clip in clips]


def _agreement(solos: list[_Solo], settings: AsrSettings) -> Agreement:
    exact = settings.model_copy(update={"asr_device": "cpu", "asr_compute_type": "float32", "asr_max_batch": 1})
    references = asyncio.run(_one_by_one(load_inference(exact), [solo.job for solo in solos]))
    return Agreement(
        sum(solo.heard != reference.heard for solo, reference in zip(solos, references, strict=True)),
        len(solos),
        word_error_percent((each.heard.text for each in references), (each.heard.text for each in solos)),
    )


async def _one_by_one(inference: Inference, jobs: list[Job]) -> list[_Solo]:
    solos = []
    for job in jobs:
        (heard,), took_s = await _at_once(inference, [job])
        solos.append(_Solo(job, heard, took_s))
    return solos


async def _burst(inference: Inference, solos: list[_Solo], size: int) -> Burst:
    """Every clip goes once, and the first ones again to fill the last burst."""
    groups = [[solos[(start + row) % len(solos)] for row in range(size)] for start in range(0, len(solos), size)]
    rows_before, reads_before = _reads()
    times_s, differing = [], 0
    for group in groups:
        results, took_s = await _at_once(inference, [solo.job for solo in group])
        times_s.append(took_s)
        differing += sum(heard != solo.heard for heard, solo in zip(results, group, strict=True))
    rows, reads = _reads()
    return Burst(
        size,
        took_s=statistics.median(times_s),
        alone_s=statistics.median(sum(solo.took_s for solo in group) for group in groups),
        mean_rows_read=(rows - rows_before) / max(1, reads - reads_before),
        differing_texts=differing,
        finals=size * len(groups),
    )


async def _at_once(inference: Inference, jobs: list[Job]) -> tuple[list[Transcript], float]:
    start_s = time.perf_counter()
    async with asyncio.TaskGroup() as tasks:
        finals = [tasks.create_task(inference.final(job, PRIORITY_URGENT, asyncio.Event())) for job in jobs]
    return [final.result() for final in finals], time.perf_counter() - start_s


def _reads() -> tuple[float, float]:
    """Rows, and the calls that they went in."""
    rows, calls = (
        REGISTRY.get_sample_value(f"myra_asr_batch_rows_{part}", {"stage": "read"}) or 0 for part in ("sum", "count")
    )
    return rows, calls
