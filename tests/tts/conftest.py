import json

import pytest


@pytest.fixture(scope="session")
def steady_voice_path(voice_path, tmp_path_factory):
    """The real voice with its noise off, so that one text always gives the same samples."""
    path = tmp_path_factory.mktemp("voice") / "steady.onnx"
    path.symlink_to(voice_path)
    config = json.loads(voice_path.with_suffix(".onnx.json").read_bytes())
    config["inference"] |= {"noise_scale": 0, "noise_w": 0}
    path.with_suffix(".onnx.json").write_text(json.dumps(config))
    return path
