"""Two paths through the real processes: one cheap enough for ten thousand cancels, and one with every model."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from pathlib import Path

import psutil

from myra_bench.cluster.deployment import Deployment, Template, deployed
from myra_bench.cluster.pod import Pod
from myra_bench.local import settle
from myra_bench.soak.callers import Interrupter, Speaker
from myra_bench.soak.model_server import serving_model
from myra_bench.soak.result import Sample, SoakResult, Usage
from myra_client import Client, MyraError

_INTERRUPTERS, _SPEAKERS = 4, 2
# Samples in each half. For each, the callers pause and the processes come to rest.
_STAGES = 5
_READINGS = 3
_READING_GAP_S = 0.05


async def run(
    postgres_programs: Path,
    log_dir: Path,
    questions: Sequence[bytes],
    cancels: int,
    connections: int,
    track: Callable[[Sequence[range]], Iterable[range]] = iter,
) -> SoakResult:
    stages = 2 * min(_STAGES, connections // 2)
    bounds = [connections * stage // stages for stage in range(stages + 1)]
    failures = Counter[str]()
    async with contextlib.AsyncExitStack() as stack:
        model = await stack.enter_async_context(serving_model())
        deployment = await stack.enter_async_context(deployed(postgres_programs, log_dir))
        pods, database_port = await _deploy(deployment, model.url), deployment.postgres.port
        gateways = [pods["gateway-cancels"]] * _INTERRUPTERS + [pods["gateway-models"]] * _SPEAKERS
        clients = [
            await stack.enter_async_context(Client(gateway.url, token))
            for gateway, token in zip(gateways, await deployment.new_tokens(len(gateways)), strict=True)
        ]
        interrupter, speaker = Interrupter(model), Speaker(questions)

        async def interrupt(client: Client, number: int) -> None:
            await interrupter.call(client, cancels * (number + 1) // connections - cancels * number // connections)

        async def work(call: Callable[[Client, int], Awaitable[None]], client: Client, numbers: Iterator[int]) -> None:
            for number in numbers:
                try:
                    await call(client, number)
                except (MyraError, TimeoutError) as error:
                    failures[str(error) or "It took too long."] += 1

        started_s, samples = time.monotonic(), [await _sample(pods, database_port, 0)]
        for stage in track(list(itertools.starmap(range, itertools.pairwise(bounds)))):
            to_interrupt, to_speak = iter(stage), iter(stage)
            async with asyncio.TaskGroup() as tasks:
                for client in clients[:_INTERRUPTERS]:
                    tasks.create_task(work(interrupt, client, to_interrupt))
                for client in clients[_INTERRUPTERS:]:
                    tasks.create_task(work(lambda client, _: speaker.call(client), client, to_speak))
            samples.append(await _sample(pods, database_port, interrupter.cancelled))
        seen = {
            name: round(await pod.metric(f"myra_{pod.kind}_requests_total", outcome="cancelled"))
            for name, pod in pods.items()
            if pod.kind in ("llm", "tts")
        }
    seconds, halfway = time.monotonic() - started_s, samples[stages // 2]
    return SoakResult(
        seconds, interrupter.cancelled, connections, seen, dict(failures), halfway, samples[-1], tuple(samples)
    )


async def _deploy(deployment: Deployment, model_url: str) -> dict[str, Pod]:
    """Gives the product's own processes."""
    cheap = {"MYRA_ASR_ADDRESSES": deployment.address("scripted"), "MYRA_LLM_ADDRESS": deployment.address("llm-relay")}
    relay = {"MYRA_LLM_URL": model_url, "MYRA_LLM_MODEL": "", "MYRA_LLM_API_KEY": ""}
    templates = [
        Template("gateway-cancels", "gateway", variables=cheap),
        Template("gateway-models", "gateway"),
        Template("asr", "asr"),
        # It always has a clip to work on, and would take every core.
        Template("tts", "tts", variables={"MYRA_TTS_THREADS": "1"}),
        Template("llm", "llm"),
        Template("llm-relay", "llm", variables=relay),
        Template("scripted", "asr", scripted=True),
    ]
    pods = await deployment.add(*templates)
    return {template.name: pod for template, pod in zip(templates, pods, strict=True) if not template.scripted}


async def _sample(pods: dict[str, Pod], database_port: int, cancelled_answers: int) -> Sample:
    await settle(psutil.Process(pod.process.pid) for pod in pods.values() if pod.process.returncode is None)
    usages = await asyncio.gather(*(_usage(pod, database_port) for pod in pods.values()))
    return Sample(cancelled_answers, dict(zip(pods, usages, strict=True)))


async def _usage(pod: Pod, database_port: int) -> Usage:
    """The least of a few readings, since what has leaked is in all of them."""
    process, tasks, descriptors = psutil.Process(pod.process.pid), [], []
    for _ in range(_READINGS):
        tasks.append(round(await pod.metric("myra_asyncio_tasks")))
        await asyncio.sleep(_READING_GAP_S)
        pooled = sum(each.raddr[1:] == (database_port,) for each in process.net_connections("tcp"))
        descriptors.append(process.num_fds() - pooled)
    return Usage(min(tasks), min(descriptors), process.memory_info().rss / 2**20)
