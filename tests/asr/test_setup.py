import os
import subprocess
import sys

import ctranslate2
import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from structlog.testing import capture_logs
from threadpoolctl import threadpool_info, threadpool_limits

from myra_asr.main import load_inference
from myra_asr.settings import AsrSettings
from myra_asr.whisper import model as whisper_module
from myra_asr.whisper.model import Whisper, Window
from myra_service import cuda
from myra_service.errors import SetupError
from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.ports import free_ports
from tests.support import models


def fault(settings, **changes):
    with pytest.raises(SetupError) as error:
        load_inference(settings.model_copy(update=changes))
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.fixture
def model_copy(whisper_path, tmp_path):
    for file in whisper_path.iterdir():
        (tmp_path / file.name).symlink_to(file)
    return tmp_path


def test_settings(monkeypatch):
    with pytest.raises(SetupError, match="MYRA_ASR_MODEL"):
        AsrSettings.load()
    monkeypatch.setenv("MYRA_ASR_MODEL", "some/model")
    monkeypatch.setenv("MYRA_TURN_MODEL", "None")
    assert (AsrSettings.load().port, AsrSettings.load().turn_model) == (50051, None)
    monkeypatch.setenv("MYRA_ASR_DEVICE", "tpu")
    with pytest.raises(SetupError, match=r"MYRA_ASR_DEVICE.*'cpu' or 'cuda'"):
        AsrSettings.load()


def test_a_missing_model(settings):
    assert "models pull" in fault(settings, asr_model="nobody/nothing")


def test_a_wrong_compute_type(settings):
    assert "MYRA_ASR_COMPUTE_TYPE" in (message := fault(settings, asr_compute_type="int3")) and "float32" in message


def test_cuda_without_a_gpu(settings, monkeypatch):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 0)
    assert "no GPU" in fault(settings, asr_device="cuda")


def test_a_cuda_library_that_is_missed_at_the_first_decode(settings, monkeypatch):
    def read(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    monkeypatch.setattr(Whisper, "read", read)
    assert "libcublas.so.12" in (message := fault(settings)) and "myra-voice[cuda]" in message


def test_cublas_is_loaded_before_a_cuda_model(settings, monkeypatch):
    def preload():
        raise SetupError("cuBLAS 12 cannot be loaded.")

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(cuda, "preload", preload)
    assert "cuBLAS 12" in fault(settings, asr_device="cuda")


@pytest.mark.parametrize(("setting", "sizes"), [(None, [1, 4]), (2, [1, 2])])
def test_warms_up_on_one_row_and_on_a_full_batch(settings, monkeypatch, setting, sizes):
    read = []
    monkeypatch.setattr(Whisper, "read", lambda _, rows: read.append(len(rows)))
    load_inference(settings.model_copy(update={"asr_max_batch": setting}))
    assert read == sizes


def test_a_model_without_its_tokenizer(settings, model_copy):
    (model_copy / "tokenizer.json").unlink()
    assert "no tokenizer.json" in fault(settings, asr_model=str(model_copy))


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json", "config.json"])
def test_a_truncated_model(settings, model_copy, name):
    with (model_copy / name).open("rb") as file:
        start = file.read(500)
    (model_copy / name).unlink()
    (model_copy / name).write_bytes(start)
    assert "MYRA_ASR_MODEL" in fault(settings, asr_model=str(model_copy))


def test_a_turn_model_that_is_something_else(settings, vad_path, tmp_path):
    (tmp_path / "turn.onnx").write_text("not a model")
    assert "MYRA_TURN_MODEL" in fault(settings, turn_model=str(tmp_path / "turn.onnx"))
    assert "is not a turn model" in fault(settings, turn_model=str(vad_path))


@pytest.mark.parametrize(("name", "warnings"), [(None, 0), ("nobody/nothing", 1)])
def test_runs_without_a_turn_model(settings, name, warnings):
    with capture_logs() as logs:
        assert not load_inference(settings.model_copy(update={"turn_model": name})).has_turn_model
    assert [entry["log_level"] for entry in logs].count("warning") == warnings


@pytest.mark.parametrize(
    ("setting", "scored", "window"),
    [
        ("auto", True, Window.FITTED),
        ("auto", False, Window.FULL),
        ("full", True, Window.FULL),
        ("fitted", False, Window.FITTED),
    ],
)
def test_only_a_scored_shape_gets_the_fitted_window(settings, model_copy, monkeypatch, setting, scored, window):
    if not scored:
        monkeypatch.setattr(whisper_module, "_SCORED_SHAPES", {(80, 384)})
    assert Whisper(model_copy, settings.model_copy(update={"asr_window": setting})).window is window


def test_numpy_leaves_the_cores_to_whisper(settings):
    with threadpool_limits(2, "blas"):
        load_inference(settings)
        assert all(pool["num_threads"] == 1 for pool in threadpool_info() if pool["user_api"] == "blas")


def test_the_process_serves_without_torch_and_stops_on_sigterm(settings, turn_model_path):
    (port,) = free_ports(1)
    variables = {"MYRA_ASR_MODEL": models.WHISPER, "MYRA_TURN_MODEL": str(turn_model_path), "MYRA_PORT": str(port)}
    script = "import sys; from myra_asr.main import main; main(); sys.exit('torch' in sys.modules)"
    process = subprocess.Popen([sys.executable, "-c", script], env=os.environ | variables)
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel:
            request = health_pb2.HealthCheckRequest(service="myra.asr.v1.Asr")
            answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=60, wait_for_ready=True)
        assert answer.status == health_pb2.HealthCheckResponse.SERVING
        process.terminate()
        assert process.wait(30) == 0
    finally:
        process.kill()
