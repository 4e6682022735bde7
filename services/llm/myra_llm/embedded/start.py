"""Loads the embedded engine."""

import asyncio
from pathlib import Path

import ctranslate2

from myra_llm.embedded.engine import EmbeddedEngine
from myra_llm.embedded.folder import ChatFormat
from myra_llm.settings import LlmSettings
from myra_llm.warm_up import warm_up
from myra_service import cuda
from myra_service.errors import SetupError, first_line


async def embed(folder: Path, settings: LlmSettings) -> EmbeddedEngine:
    device, compute_type = settings.llm_device, settings.llm_compute_type
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise SetupError("MYRA_LLM_DEVICE is cuda, but no GPU is visible. Check the driver, or set it to cpu.")
    if device == "cuda":
        cuda.preload()
    supported = sorted(ctranslate2.get_supported_compute_types(device))
    if compute_type not in ("auto", *supported):
        raise SetupError(
            f"The {device} cannot compute in {compute_type}. Set MYRA_LLM_COMPUTE_TYPE to {' or '.join(supported)}."
        )
    try:
        chat_format = await asyncio.to_thread(ChatFormat.read, folder, settings.llm_context_tokens)
        generator = await asyncio.to_thread(
            ctranslate2.Generator,
            str(folder),
            device,
            compute_type=compute_type,
            inter_threads=settings.llm_workers,
            intra_threads=settings.llm_threads,
        )
        engine = EmbeddedEngine(generator, chat_format, settings)
        try:
            await engine.read_ahead.warm_workers()
            await warm_up(engine)
        except BaseException:
            await engine.aclose()
            raise
    except Exception as error:  # The tokenizer raises bare exceptions, and a template may raise anything.
        raise SetupError(
            f"The LLM model in {folder} cannot be run: {first_line(error.__cause__ or error)}. "
            "Check MYRA_LLM_MODEL and MYRA_LLM_DEVICE, or fetch the model again with `myra-voice models pull`."
        ) from None
    return engine
