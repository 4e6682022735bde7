"""The Dockerfiles, `make images` and the Compose file. Nothing here builds or runs an image."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from myra_service.ports import free_ports
from tests.deploy.chart import ROOT, VALUES_FILES, Release
from tests.deploy.images import images, make_commands
from tests.support.programs import program
from tests.support.stack import COMMAND


def test_each_image_has_its_own_extras_and_is_not_root():
    built = {reference.rpartition("/")[2].partition(":")[0]: image for reference, image in images().items()}
    assert {name: image.extras for name, image in built.items()} == {
        "gateway": "[gateway]",
        "asr": "[asr]",
        "asr-cuda": "[asr,cuda]",
        "tts": "[tts]",
        "llm": "[llm]",
        "pull": "[convert]",
        "models": "",
    }
    assert {image.user for image in built.values()} == {"10001:10001"}


def test_make_pushes_the_images_that_the_chart_names():
    registry = "registry.example.org:5000/voice/"
    pushed = {command[2] for command in make_commands(f"REGISTRY={registry}") if command[1] == "push"}
    releases = [Release(file, image={"registry": registry}) for file in VALUES_FILES]
    assert pushed == {each.container(name)["image"] for each in releases for name in each.pods if name != "vllm"}


def test_the_compose_file_is_valid_and_agrees_with_the_chart(tmp_path):
    command = [program("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config", "--format", "json"]
    done = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    vllm, charted = services.pop("vllm"), Release("values-shared-gpu.yaml").container("vllm")
    assert {service["image"] for service in services.values()} <= set(images())
    assert vllm["image"] == charted["image"]
    assert set(vllm["command"]) <= set(charted["args"])
    assert {name for name, service in services.items() if "outside" in service["networks"]} == {"gateway", "pull"}


def test_compose_can_stop_a_process_that_does_not_serve_yet():
    [hook] = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["asr"]["pre_stop"]
    variables = {"PATH": f"{Path(COMMAND).parent}:{os.defpath}", "MYRA_PORT": str(*free_ports(1))}
    done = subprocess.run(hook["command"], env=variables, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert "Nothing of myra-voice serves" in done.stderr
