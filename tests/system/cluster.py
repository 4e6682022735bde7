"""A real API server with its etcd, on loopback. It has no node, so nothing that it accepts is ever started."""

import contextlib
import json
import secrets
import subprocess

from myra_service.ports import free_ports
from tests.support.programs import program
from tests.support.stack import wait_for


class Cluster:
    def __init__(self, folder):
        self._environment = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}

    def attempt(self, name, *arguments, stdin=None):
        command = [program(name), *arguments]
        return subprocess.run(command, input=stdin, env=self._environment, capture_output=True, text=True, timeout=120)

    def run(self, name, *arguments, stdin=None):
        done = self.attempt(name, *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, namespace, *what):
        return json.loads(self.run("kubectl", "-n", namespace, "get", *what, "-o", "json"))

    def create(self, *objects):
        self.run("kubectl", "create", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def restricted_namespace(self, name):
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}},
            # A controller would make it.
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}},
        )
        return name


@contextlib.contextmanager
def _running(log_file, name, **options):
    command = [program(name), *(f"--{option.replace('_', '-')}={value}" for option, value in options.items())]
    with log_file.open("wb") as log, subprocess.Popen(command, env={}, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()


def _operator_kind(kind):
    """Stands in for a definition of the Prometheus Operator. It checks the metadata, and takes any `spec`."""
    plural = f"{kind.lower()}s"
    schema = {
        "type": "object",
        "properties": {"spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


@contextlib.contextmanager
def running_cluster(folder):
    client_port, peer_port, api_port = free_ports(3)
    etcd_url, peer_url = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    key, token = folder / "service-accounts.key", secrets.token_hex()
    subprocess.run([program("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    server = {"server": f"https://127.0.0.1:{api_port}", "certificate-authority": str(folder / "apiserver.crt")}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    with (
        _running(
            folder / "etcd.log",
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd_url,
            advertise_client_urls=etcd_url,
            listen_peer_urls=peer_url,
            initial_advertise_peer_urls=peer_url,
            initial_cluster=f"default={peer_url}",
        ),
        _running(
            folder / "apiserver.log",
            "kube-apiserver",
            etcd_servers=etcd_url,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=api_port,
            cert_dir=folder,
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/16",
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        ) as api,
    ):
        cluster = Cluster(folder)

        def is_ready():
            assert api.poll() is None, (folder / "apiserver.log").read_text()[-2000:]
            return cluster.attempt("kubectl", "get", "--raw", "/readyz").returncode == 0

        wait_for(is_ready, 120)
        cluster.create(_operator_kind("ServiceMonitor"), _operator_kind("PrometheusRule"))
        cluster.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        yield cluster
