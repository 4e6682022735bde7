import os

import pytest

from myra_service.cpus import cpu_budget


@pytest.mark.parametrize(("limit", "expected"), [("max 100000", 16), ("250000 100000", 3), ("50000 100000", 1)])
def test_the_budget_follows_the_containers_limit(tmp_path, monkeypatch, limit, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    (tmp_path / "cpu.max").write_text(limit + "\n")
    assert cpu_budget(tmp_path / "cpu.max") == expected
