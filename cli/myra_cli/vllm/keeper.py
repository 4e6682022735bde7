"""Runs vLLM, says why it ended, and takes its whole process group along: `keeper LOG_FILE COMMAND...`.

vLLM does not watch its parent, and its engine is a further process, which would keep the card's memory. The keeper
leads the group, and ends it when vLLM ends, on SIGTERM, or when `up` is gone.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from myra_cli.output import ERROR_PREFIX
from myra_cli.supervisor import how_it_ended
from myra_service.lifeline import exit_with_parent

# Less than the supervisor waits.
_GRACE_S = 5
_POLL_S = 0.1
# The cause comes before two long tracebacks.
_LOG_TAIL_BYTES = 256 * 1024

# vLLM's words, and what they mean here.
_CAUSES = {
    ("less than desired", "is less than the engine's budget"): (
        "too little memory is free for its share. Stop what else uses the card, or lower MYRA_VLLM_GPU_SHARE"
    ),
    ("No available memory for the cache blocks", "larger than the available KV cache", "CUDA out of memory"): (
        "the model does not fit its share of the card. "
        "Raise MYRA_VLLM_GPU_SHARE, lower MYRA_VLLM_CONTEXT_TOKENS, or choose a smaller MYRA_LLM_MODEL"
    ),
    ("User-specified max_model_len",): "the model's context is shorter than asked. Lower MYRA_VLLM_CONTEXT_TOKENS",
    ("Failed to infer device type", "NVIDIA driver on your system is too old", "No CUDA GPUs are available"): (
        "it found no GPU that it can use. Run `myra-voice doctor --profile gpu`"
    ),
    ("Failed to find C compiler", "Python.h: No such file"): (
        "it cannot compile its kernels. Install gcc and the headers of its Python, such as Debian's python3-dev"
    ),
    ("Could not find nvcc",): "a kernel that it chose needs nvcc. Install the CUDA toolkit, and set CUDA_HOME",
    ("unrecognized arguments", "error: argument"): "it refused an option. Check MYRA_VLLM_ARGS and MYRA_VLLM_COMMAND",
}


def explain(status: int, log_file: Path) -> str:
    with log_file.open("rb") as log:
        log.seek(max(0, log_file.stat().st_size - _LOG_TAIL_BYTES))
        tail = log.read().decode(errors="replace")
    ended = f"vLLM {how_it_ended(status)}"
    for signs, cause in _CAUSES.items():
        if any(sign in tail for sign in signs):
            return f"{ended}: {cause}. Its log is {log_file}."
    return f"{ended}. Look in {log_file}, then start again, or name another server with MYRA_LLM_URL."


def main(log_file: Path, command: list[str]) -> None:
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    exit_with_parent()
    try:
        vllm = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"{ERROR_PREFIX}{command[0]} cannot be run: {error.strerror}. Check MYRA_VLLM_COMMAND.")
    try:
        while not signals and vllm.poll() is None:
            time.sleep(_POLL_S)
        if not signals:
            print(f"\n{ERROR_PREFIX}{explain(vllm.returncode, log_file)}", flush=True)
        vllm.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            vllm.wait(_GRACE_S)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
