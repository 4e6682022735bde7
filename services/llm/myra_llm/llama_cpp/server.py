"""Starts llama.cpp's server, which also listens for whoever has its key: beside our socket, or else on loopback."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from myra_llm.llama_cpp.binding import load_binding
from myra_llm.llama_cpp.model_file import ModelFile
from myra_llm.llama_cpp.sizes import Sizes
from myra_llm.settings import LlmSettings
from myra_service.heap import return_freed_memory

# On shared cores, the second sentence must not delay the synthesis of the first, or anybody's transcript.
_NICENESS = 10
# A model whose state cannot be cut back, such as a recurrent one, keeps this many copies of it for each slot.
_CHECKPOINTS = 2
_OWN_TEMPLATES = {"smollm3": Path(__file__).with_name("smollm3.jinja")}

Chunk = dict[str, Any]


@dataclass
class LlamaServer:
    _native: Any
    url: str
    key: str
    socket_file: str | None

    @classmethod
    async def start(cls, model: ModelFile, sizes: Sizes, settings: LlmSettings, *, gives_way: bool = True) -> Self:
        binding, key = load_binding(settings.llm_device), secrets.token_urlsafe()
        params = _params(binding, model, sizes, settings)
        params.api_keys = [key]
        # llama.cpp takes a host that ends so for a Unix socket, and does not replace that of an earlier run.
        if socket_file := f"{settings.socket_file}-llama.sock" if settings.socket_file else None:
            Path(socket_file).unlink(missing_ok=True)
            params.hostnames = [socket_file]

        def load() -> Any:
            if settings.llm_device == "cpu" and gives_way:
                os.nice(_NICENESS)  # On Linux this holds for this thread and those that it starts.
            return binding.Server(params)

        try:
            with ThreadPoolExecutor(1) as thread:
                native = await asyncio.wrap_future(thread.submit(load))
        except RuntimeError:
            raise ValueError(
                f"it is cut short, too large for the memory, or of a kind ({model.architecture}) that llama.cpp lacks"
            ) from None
        for number in (signal.SIGINT, signal.SIGTERM):  # The binding takes these over.
            signal.signal(number, signal.getsignal(number))
        return_freed_memory()
        return cls(native, "http://localhost" if socket_file else native.listening_address, key, socket_file)

    def complete(self, request: dict[str, Any], should_stop_after: Callable[[Chunk], bool]) -> None:
        """Blocks. Unlike a closed connection, which the server notices only once a second, a stop acts at once."""
        self._native.handle_chat_completions(request, should_stop_after)

    def close(self) -> None:
        del self._native


def _params(binding: Any, model: ModelFile, sizes: Sizes, settings: LlmSettings) -> Any:
    params = binding.CommonParams()
    params.model.path = str(model.path)
    # A mapped file would stay in memory beside the weights that llama.cpp rearranges for the processor.
    params.load_mode = binding.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.fit_params = False
    params.n_gpu_layers = -1 if settings.llm_device == "cuda" else 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings.llm_threads
    params.n_batch = params.n_ubatch = sizes.batch_tokens

    params.n_parallel, params.n_ctx, params.kv_unified = sizes.slots, sizes.allocated_tokens, True
    params.n_ctx_checkpoints = _CHECKPOINTS
    # Its second cache, behind the slots, knows nothing of tenants.
    params.cache_ram_mib, params.cache_idle_slots = 0, False

    if template := _OWN_TEMPLATES.get(model.architecture):
        params.chat_template = template.read_text("utf-8")
    params.enable_reasoning = 0
    params.prefill_assistant = False

    params.hostnames, params.port = ["127.0.0.1"], 0
    params.ui = params.endpoint_slots = params.endpoint_props = params.endpoint_metrics = False
    params.verbosity = -1  # Even its errors quote requests and replies.
    return params
