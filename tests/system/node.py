"""Runs a release's pods as plain processes, doing what a kubelet and a cluster's network would.

Three things differ from what the chart renders. A pod listens on a loopback address of its own, a Service's name is
that address, and a mount's path is a temporary folder.
"""

import base64
import random
import re
import subprocess

import httpx

from tests.deploy.chart import NAMESPACE, plain_variables
from tests.deploy.images import build_wheel, images, install


class Node:
    def __init__(self, release, folder, bundle):
        self.release, self.folder, self.bundle = release, folder, bundle
        self.processes = []
        self.images, self._wheel = images(), build_wheel(folder)
        subnet = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        self.pods = {name: Pod(self, name, f"{subnet}.{index}") for index, name in enumerate(release.pods, 1)}

    def venv(self, reference):
        venv = self.folder / re.sub(r"\W", "-", reference)
        if not venv.exists():
            install(self.images[reference], self._wheel, venv)
        return venv

    def image_variables(self, reference):
        return self.images[reference].variables | {"PATH": str(self.venv(reference) / "bin")}

    def resolve(self, text):
        for service in self.release.all("Service"):
            [port] = service["spec"]["ports"]
            name = rf"{service['metadata']['name']}(\.{NAMESPACE}\.svc\.cluster\.local\.)?"
            if found := re.search(f"{name}:{port['port']}", text):
                [pod] = (self.pods[name] for name in self.release.selected(service["spec"]["selector"]))
                is_headless = service["spec"].get("clusterIP") == "None"
                text = text.replace(
                    found[0], f"{pod.address}:{port['port'] if is_headless else pod.port(port['targetPort'])}"
                )
        return text

    def secret(self, name, key):
        return base64.b64decode(self.release.one("Secret", name)["data"][key]).decode()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


class Pod:
    def __init__(self, node, name, address):
        self.node, self.address = node, address
        self.spec, self.container = node.release.pods[name]["spec"], node.release.container(name)
        self._folder = node.folder / "pods" / name
        self._volumes = {volume["name"]: self._volume(volume) for volume in self.spec["volumes"]}

    def _volume(self, volume):
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        folder = self._folder / volume["name"]
        if claim:
            folder = self.node.folder / self.node.release.one("PersistentVolumeClaim", claim)["metadata"]["name"]
        folder.mkdir(parents=True, exist_ok=True)
        for item in volume.get("configMap", {}).get("items", []):
            data = self.node.release.one("ConfigMap", volume["configMap"]["name"])["data"]
            (folder / item["path"]).write_text(data[item["key"]])
        if name := volume.get("secret", {}).get("secretName"):
            for key in self.node.release.one("Secret", name)["data"]:
                (folder / key).write_text(self.node.secret(name, key))
        return folder

    def start(self, container=None, command=None):
        container = container or self.container
        mounts = {each["mountPath"]: self._volumes[each["name"]] for each in container["volumeMounts"]}
        mounts["/bundle"] = self.node.bundle

        def placed(text):
            text = re.sub(rf"(?:^|(?<==))({'|'.join(mounts)})(?=/|$)", lambda found: str(mounts[found[1]]), text)
            return self.address if text == "0.0.0.0" else self.node.resolve(text)

        variables = {name: placed(value) for name, value in plain_variables(container).items()}
        for each in container["env"]:
            match each.get("valueFrom"):
                case {"secretKeyRef": reference}:
                    variables[each["name"]] = self.node.secret(**reference)
                case {"fieldRef": {"fieldPath": "status.podIP"}}:
                    variables[each["name"]] = self.address
        variables = self.node.image_variables(container["image"]) | variables
        command = [placed(word) for word in command or container["command"]]
        log_file = self._folder / f"{len(self.node.processes)}.log"
        with log_file.open("wb") as log:
            process = subprocess.Popen(command, env=variables, cwd=self._folder, stdout=log, stderr=log)
        process.output = log_file.read_text
        self.node.processes.append(process)
        return process

    def pre_stop(self):
        return self.start(command=self.container["lifecycle"]["preStop"]["exec"]["command"])

    def port(self, name):
        [port] = (each["containerPort"] for each in self.container["ports"] if each["name"] == name)
        return port

    def get(self, port, path, timeout_s=10, scheme="HTTP"):
        url = f"{scheme.lower()}://{self.address}:{self.port(port)}{path}"
        return httpx.get(url, timeout=timeout_s, trust_env=False, verify=False)

    def passes(self, kind):
        probe = self.container[f"{kind}Probe"]
        try:
            return self.get(**probe["httpGet"], timeout_s=probe["timeoutSeconds"]).is_success
        except httpx.TransportError:
            return False
