"""Reads the Compose files as Compose does."""

import json
import os
import subprocess

from tests.deploy.chart import ROOT
from tests.support.programs import program


def composed(home, *files, **variables):
    command = [
        program("docker-compose"),
        *(f"--file={ROOT}/deploy/{file}" for file in files),
        f"--env-file={os.devnull}",
        "config",
        "--format=json",
    ]
    done = subprocess.run(command, env={"HOME": str(home)} | variables, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]
