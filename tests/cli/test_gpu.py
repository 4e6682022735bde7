"""What vLLM needs of a host beside its driver."""

import sysconfig

import pytest

from myra_cli import gpu, up
from myra_cli.profiles import Profile, defaults
from myra_service.errors import SetupError
from myra_service.ports import free_ports
from tests.support.programs import program


def check():
    return gpu.GpuNeeds(for_ctranslate2=False, for_vllm=True).checks()["C compiler"]()


@pytest.fixture(autouse=True)
def no_compiler_is_named(monkeypatch):
    monkeypatch.delenv("CC", raising=False)


def test_a_compiler_with_pythons_headers_will_do():
    program("gcc")
    assert "with Python's headers" in check()


def test_missing_headers_are_named(tmp_path, monkeypatch):
    program("gcc")
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    with pytest.raises(SetupError, match=r"Python\.h: No such file.*python3\.\d+-dev"):
        check()


def test_a_wrong_cc_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(SetupError, match="CC names no-such-cc"):
        check()


def test_up_names_a_missing_compiler_before_any_download(tmp_path, monkeypatch):
    variables = {"PATH": tmp_path, "MYRA_DATA_DIR": tmp_path, "MYRA_PORT": free_ports(1)[0]}
    for name, value in (defaults(Profile.GPU) | variables).items():
        monkeypatch.setenv(name, str(value))
    for passing in ("_check_device", "_check_cublas", "GpuNeeds._check_driver"):
        monkeypatch.setattr(f"myra_cli.gpu.{passing}", lambda *_: "")
    monkeypatch.delattr(up, "pull_all")
    monkeypatch.delattr(up, "install")
    with pytest.raises(SetupError, match="neither gcc nor clang was found"):
        up.up()
