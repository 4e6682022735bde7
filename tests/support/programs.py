"""The programs that `make tools` installs."""

import os
import shutil
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def program(name: str) -> Path:
    """Skips the test if the program is missing, or fails it where every test must run."""
    found = shutil.which(name, path=os.pathsep.join([str(_TOOLS), *os.get_exec_path()]))
    if found is None:
        stop = pytest.fail if os.environ.get("MYRA_TEST_REQUIRE_PROGRAMS") == "1" else pytest.skip
        stop(f"{name} is neither in .tools/bin nor on the PATH. See `make tools` in docs/development.md.")
    return Path(found)
