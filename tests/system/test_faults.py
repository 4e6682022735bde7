import json

from tests.support.programs import program
from tests.support.stack import run


def test_the_short_form_holds(tmp_path):
    result = run("bench", "faults", "--short", "--postgres", program("initdb").parent, "--json", tmp_path / "r.json")
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads((tmp_path / "r.json").read_bytes())["faults"]
    told = {each["fault"]: set(each["told"]) for each in report["outcomes"]}
    assert told["SIGKILL an ASR"] == told["Freeze an ASR"] == {"1013 unavailable"}
    assert told["SIGKILL a TTS"] == told["Stall a reader"] == told["Rolling restart"] == set()
    assert told["Fill the disk"] >= {"1013 unavailable"} <= told["Lock SQLite"]
    assert told["Fill the log folder"] == set()
    assert report["announced_turns"] > report["conversations"] > 0
    assert report["longest_lockout_s"] > 0
