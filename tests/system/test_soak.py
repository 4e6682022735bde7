import json

from tests.support.programs import program
from tests.support.stack import run


def test_a_tiny_soak_cancels_at_the_real_services(tmp_path, vad_path, whisper_path, llm_path, voice_path):
    options = ["--postgres", program("initdb").parent, "--json", tmp_path / "r.json"]
    result = run("bench", "soak", "--cancels", 21, "--connections", 2, *options)
    assert (tmp_path / "r.json").exists(), result.stderr
    report = json.loads((tmp_path / "r.json").read_bytes())["soak"]
    assert (report["cancelled_answers"], report["cancels_seen"]["llm-relay"], report["failures"]) == (21, 21, {})
    assert report["cancels_seen"]["tts"] > 0
    assert len(report["after"]["by_process"]) == 6
    # So short a run is still filling its pools and caches, so either verdict may come.
    assert result.returncode == bool(report["breaches"])
