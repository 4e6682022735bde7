"""Renders the chart."""

import functools
import json
import subprocess
from pathlib import Path

import yaml

from myra_asr.settings import AsrSettings
from myra_gateway.settings import GatewaySettings
from myra_llm.settings import LlmSettings
from myra_tts.settings import TtsSettings
from tests.support.programs import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/k8s"
VALUES_FILES = sorted(file.name for file in CHART.glob("values*.yaml"))
PRODUCTION = "values-production.yaml"
NAMESPACE = "voice"
SETTINGS = {"gateway": GatewaySettings, "asr": AsrSettings, "tts": TtsSettings, "llm": LlmSettings}


@functools.cache
def _template(file, values, release):
    command = [program("helm"), "template", release, CHART, "-n", NAMESPACE, "-f", CHART / file, "-f", "-"]
    return subprocess.run(command, input=values, capture_output=True, text=True, timeout=60)


def template(file="values.yaml", release="myra", **values):
    return _template(file, json.dumps(values), release)


class Release:
    def __init__(self, file="values.yaml", **values):
        done = template(file, **values)
        assert done.returncode == 0, done.stderr
        self.objects = [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]

    def all(self, kind):
        return [each for each in self.objects if each["kind"] == kind]

    def one(self, kind, name):
        [found] = [each for each in self.all(kind) if each["metadata"]["name"] == name]
        return found

    @property
    def pods(self):
        """By component."""
        pods = [each["spec"]["template"] for each in self.all("Deployment") + self.all("Job")] + self.all("Pod")
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in pods}

    def container(self, component):
        [container] = self.pods[component]["spec"]["containers"]
        return container

    def selected(self, labels):
        return {name for name, pod in self.pods.items() if labels.items() <= pod["metadata"]["labels"].items()}

    @property
    def alerts(self):
        [rules] = self.all("PrometheusRule")
        return rules["spec"]

    @property
    def panel_queries(self):
        [dashboard] = self.one("ConfigMap", "myra-dashboard")["data"].values()
        return [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]


def plain_variables(container):
    """Without those from Secrets, and with the kubelet's escape undone."""
    return {each["name"]: each["value"].replace("$$", "$") for each in container["env"] if "value" in each}
