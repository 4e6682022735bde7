"""The children of `up`, and their logs."""

import json
import os
import re
import stat
from types import SimpleNamespace

from myra_cli import log_file, supervisor
from myra_cli.log_file import LogFile, make_private
from tests.support.stack import wait_for


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_restarts_back_off_and_begin_anew_after_a_steady_run(tmp_path, monkeypatch, capfd):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(supervisor, "time", clock)
    program = supervisor.Program("asr", ["no_such_module"], os.environ, tmp_path / "asr.log", supervisor.last_error)
    with supervisor.Child(program) as child:
        for run_s, wait_s in [(0, 1), (0, 2), (0, 4), (0, 8), (0, 16), (0, 30), (119, 30), (120, 1)]:
            run = child._run
            wait_for(run.has_ended)
            clock.now_s += run_s
            child.keep_running()
            assert re.fullmatch(rf".*asr service exited with status 1.* in {wait_s} s.\n", capfd.readouterr().err)
            for step_s, is_restarted in [(wait_s - 0.5, False), (0.5, True)]:
                clock.now_s += step_s
                child.keep_running()
                assert (child._run is not run) == is_restarted
    assert (tmp_path / "asr.log").read_text().count("no_such_module") >= 8


def test_a_log_rotates_by_whole_lines_and_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_BYTES", 100)
    log = LogFile(tmp_path / "logs/asr.log")
    for number in range(1000, 1100):
        log.write(b"%d\n" % number)
    files = [tmp_path / "logs" / name for name in ("asr.previous.log", "asr.log")]
    assert [json.loads(line) for file in files for line in file.read_text().splitlines()] == list(range(1060, 1100))
    assert {each.name: mode(each) for each in tmp_path.rglob("*")} == {"logs": 0o700} | {f.name: 0o600 for f in files}


def test_a_full_disk_is_one_warning_and_the_log_goes_on_afterwards(tmp_path, capfd):
    log = LogFile(tmp_path / "asr.log")
    log.path.symlink_to("/dev/full")
    for _ in range(3):
        log.write(b"lost\n")
    assert re.fullmatch(r"Warning: Cannot write .*asr.log: No space left on device.*\n", capfd.readouterr().err)
    log.path.unlink()
    log.write(b"kept\n")
    assert log.path.read_text() == "kept\n"


def test_old_logs_become_private_and_a_linked_folder_keeps_what_is_not_ours(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o755)
    for name in ("asr.log", "asr.previous.log", "vllm.log.1.gz", "syslog"):
        (shared / name).touch()
        (shared / name).chmod(0o644)
    (tmp_path / "logs").symlink_to(shared)
    make_private(tmp_path / "logs", ["asr", "vllm"])
    assert {each.name for each in (shared, *shared.iterdir()) if mode(each) & 0o077} == {"shared", "syslog"}
    make_private(shared, [])
    assert mode(shared) == 0o700
