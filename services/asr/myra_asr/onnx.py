"""Loads the small ONNX models."""

from pathlib import Path

import onnxruntime

from myra_service.errors import SetupError, first_line
from myra_service.model_cache import Kind

_CPU_INFO = Path("/proc/cpuinfo")


def open_session(kind: Kind, path: Path, inputs: set[str]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The default pool is sized by the host and spins, on the cores that the engine needs.
    options.intra_op_num_threads = 1
    # An arena would keep its peak to itself, where the heap lends it to the engine in between.
    options.enable_cpu_mem_arena = False
    # On x86 without VNNI the faster int8 kernels overflow, which turns some of Smart Turn's verdicts around.
    options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
    mend = f"Delete it and run `myra-voice models pull`, or check {kind.setting}."
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise SetupError(f"The {kind.label} {path} cannot be loaded: {first_line(error)}. {mend}") from None
    if {argument.name for argument in session.get_inputs()} != inputs:
        raise SetupError(f"{path} is not a {kind.label}. {mend}")
    return session


def _has_vnni() -> bool:
    """With AVX-512, the runtime uses only that set's own VNNI."""
    flags = set(_CPU_INFO.read_text().split()) if _CPU_INFO.exists() else set()
    return ("avx512_vnni" if "avx512f" in flags else "avx_vnni") in flags
