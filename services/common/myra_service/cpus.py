"""How many threads inference may use."""

import math
import os
from pathlib import Path

_CGROUP_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def cpu_budget(limit_file: Path = _CGROUP_LIMIT) -> int:
    """The cores that this process may use. Inference libraries count the host's, and get throttled in a container."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if limit_file.exists():
        quota, period = limit_file.read_text().split()
        if quota != "max":
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
