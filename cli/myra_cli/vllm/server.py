"""How vLLM is started, and how the LLM service is to find it."""

import os
import secrets
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from myra_cli import supervisor
from myra_cli.vllm.settings import VllmSettings
from myra_llm.settings import SERVED_NAME
from myra_service.model_cache import Kind, ModelCache

_LOOPBACK = "127.0.0.1"

_PRIVATE = {
    "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    # Its processes otherwise talk to each other on the host's outward address.
    "VLLM_HOST_IP": _LOOPBACK,
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
# These would compile kernels with nvcc, which comes with the CUDA toolkit and not with the driver. An operator who has
# it may turn them on again.
_WITHOUT_NVCC = {"VLLM_USE_FLASHINFER_SAMPLER": "0", "VLLM_USE_DEEP_GEMM": "0"}


@dataclass(frozen=True)
class Server:
    settings: VllmSettings
    command: list[str]
    port: int
    api_key: str = field(default_factory=secrets.token_urlsafe, repr=False)

    @property
    def health_url(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}/health"

    @property
    def llm_variables(self) -> dict[str, str]:
        url = f"http://{_LOOPBACK}:{self.port}/v1"
        return {"MYRA_LLM_URL": url, "MYRA_LLM_MODEL": SERVED_NAME, "MYRA_LLM_API_KEY": self.api_key}

    def run(self, log_dir: Path) -> AbstractContextManager[supervisor.Child]:
        log_file = log_dir / "vllm.log"
        # It compiles kernels with tools that lie beside it, such as ninja.
        beside = Path(shutil.which(self.command[0]) or self.command[0]).absolute().parent
        path = os.pathsep.join([str(beside), *os.get_exec_path()])
        environment = {**_WITHOUT_NVCC, **os.environ, **_PRIVATE, "VLLM_API_KEY": self.api_key, "PATH": path}
        arguments = ["myra_cli.vllm.keeper", str(log_file), *self.command, *self._options()]
        return supervisor.run_module("vLLM", arguments, environment, log_file)

    def _options(self) -> list[str]:
        settings = self.settings
        folder = ModelCache(settings.model_dir).require(Kind.VLLM, settings.llm_model)
        is_mistral = (folder / "tekken.json").exists()
        return [
            *("--model", str(folder), "--served-model-name", SERVED_NAME),
            *("--host", _LOOPBACK, "--port", str(self.port)),
            *("--gpu-memory-utilization", str(settings.vllm_gpu_share)),
            *("--max-model-len", str(settings.vllm_context_tokens)),
            "--enable-prefix-caching",
            # Ministral also sees images, and memory would be set aside for them.
            "--language-model-only",
            # The LLM service asks for the list of models every second.
            "--disable-uvicorn-access-log",
            # Each family writes tool calls its own way. Another's parser is named in MYRA_VLLM_ARGS.
            *(("--enable-auto-tool-choice", "--tool-call-parser", "mistral") if is_mistral else ()),
            *settings.vllm_args,
        ]
