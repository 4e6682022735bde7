"""`myra-voice bench soak` on the real processes and models."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.programs import program
from tests.support.stack import failure, run


@pytest.fixture
def soak(tmp_path):
    def soak(cancels, connections, **variables):
        options = ["--postgres", program("initdb").parent, "--json", tmp_path / "r.json"]
        result = run("bench", "soak", "--cancels", cancels, "--connections", connections, *options, **variables)
        assert (tmp_path / "r.json").exists(), result.stderr
        return result, json.loads((tmp_path / "r.json").read_bytes())["soak"]

    return soak


def test_no_process_keeps_anything_of_cancelled_answers_and_closed_connections(soak):
    # Callers hang up in a cycle of 16 ways, so each half of the run has every one of them.
    result, report = soak(cancels=65, connections=32)
    assert (result.returncode, report["breaches"]) == (0, []), result.stdout
    assert (report["cancelled_answers"], report["cancels_seen"]["llm-relay"], report["failures"]) == (65, 65, {})
    assert report["cancels_seen"]["tts"] > 0
    assert len(report["after"]["by_process"]) == 6


def test_a_planted_leak_fails_the_run(soak):
    result, report = soak(cancels=12, connections=12, PYTHONPATH=Path(__file__).with_name("planted_leak"))
    shutil.rmtree(re.search(r"The run failed.* logs are in (.+/myra-bench-\w+)\.$", failure(result))[1])
    found = {re.sub(r"[\d.]+", "N", breach) for breach in report["breaches"]}
    leaks = ["went from N to N tasks", "went from N to N file descriptors", "grew by N% over the second half"]
    assert found >= {f"{gateway} {leak}" for gateway in ("gateway-cancels", "gateway-models") for leak in leaks}
