"""A log that cannot be written."""

import errno
import io
import os
import sys
from unittest.mock import Mock

import pytest
from prometheus_client import REGISTRY

from myra_cli.output import err
from myra_service import logs


@pytest.mark.parametrize("fault", ["full", "gone", "stalled", "closed"])
def test_a_line_is_dropped_and_counted_and_nothing_raises_or_waits(fault, monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as reader, open("/dev/full", "w") as full, open(writing, "w") as pipe:  # noqa: PTH123
        monkeypatch.setattr(sys, "stderr", full if fault == "full" else pipe)
        if fault in ("gone", "closed"):
            (reader if fault == "gone" else pipe).close()
        before = REGISTRY.get_sample_value("myra_log_lines_dropped_total")
        for _ in range(40):
            logs._Sink().warning("x" * 10_000)
        dropped = REGISTRY.get_sample_value("myra_log_lines_dropped_total") - before
        monkeypatch.undo()
    assert 0 < dropped < 40 if fault == "stalled" else dropped == 40


def test_a_commands_warning_does_not_end_it(monkeypatch):
    full = Mock(
        io.StringIO(),
        encoding="utf-8",
        **{"write.side_effect": OSError(errno.ENOSPC, "full"), "isatty.return_value": False},
    )
    monkeypatch.setattr(err, "_file", full)
    err.print("Warning")
    assert full.write.called
    err._buffer.clear()
