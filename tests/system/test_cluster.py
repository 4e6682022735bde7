"""The chart against a real API server."""

import pytest

from tests.deploy.chart import CHART, NAMESPACE, VALUES_FILES, template
from tests.system.cluster import running_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.restricted_namespace(NAMESPACE)
        yield cluster


def dry_run(cluster, manifests):
    return cluster.attempt("kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-", stdin=manifests)


def helm(cluster, namespace, verb, *options):
    cluster.run("helm", "-n", namespace, verb, "myra", CHART, *options)


def secrets(cluster, namespace):
    found = cluster.get(namespace, "secrets", "-l", "app.kubernetes.io/name=myra-voice")["items"]
    return {each["metadata"]["name"]: each["data"] for each in found}


def generations(cluster, namespace):
    """A Deployment's generation moves when its pods are to be replaced."""
    deployments = cluster.get(namespace, "deployments")["items"]
    return {each["metadata"]["name"].removeprefix("myra-"): each["metadata"]["generation"] for each in deployments}


@pytest.mark.parametrize("file", VALUES_FILES)
def test_a_values_file_is_accepted_without_a_warning_and_installs_and_upgrades(cluster, file):
    done = dry_run(cluster, template(file).stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert "pod/myra-test created" in done.stdout

    namespace = cluster.restricted_namespace(file.removesuffix(".yaml"))
    helm(cluster, namespace, "install", "-f", CHART / file)
    made, before = secrets(cluster, namespace), generations(cluster, namespace)
    helm(cluster, namespace, "upgrade", "-f", CHART / file, "--set", "image.tag=next")

    assert secrets(cluster, namespace) == made
    assert made.keys() == {"myra-admin", "myra-secret-key", "myra-mtls", "myra-mtls-authority"}
    replaced = {name for name, generation in generations(cluster, namespace).items() if generation != before[name]}
    assert replaced == {"gateway", "asr", "tts", "llm"}
    [job] = cluster.get(namespace, "jobs")["items"]
    assert job["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":next")


def test_the_options_that_no_values_file_uses_are_accepted(cluster):
    rule = [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}]
    rendered = template(
        release="other",
        image={"digests": {"gateway": "sha256:" + "0" * 64}},
        admin={"existingSecret": "admin"},
        database={"type": "postgresql", "postgresql": {"host": "2001:db8::1", "password": "0123"}},
        trustedCa={"pem": "-----BEGIN CERTIFICATE-----\r\nAAAA\r\n-----END CERTIFICATE-----\r\n"},
        models={"hub": {"endpoint": "https://hub.example.org", "existingSecret": "hub", "useTrustedCa": True}},
        gateway={
            "service": {"type": "LoadBalancer", "annotations": {"a": "b"}},
            "podAnnotations": {"c": "d"},
            "tlsSecret": "web",
        },
        mtls={"enabled": False},
        secretKey={"existingSecret": "keys"},
        asr={"device": "cuda", "nodeSelector": {"zone": "a"}, "env": {"MYRA_ASR_MAX_BATCH": 8}},
        llm={
            "engine": "external",
            "external": {"url": "https://llm.example.org/v1", "existingSecret": "llm"},
            "autoscaling": {"enabled": True, "target": 1.5},
        },
        gpu={"runtimeClassName": "nvidia"},
        networkPolicy={"egress": {"database": rule, "llmServer": rule}},
        podSecurityContext={"runAsUser": None, "runAsGroup": None, "fsGroup": None},
        test={"existingSecret": "tester"},
        listenAddress="::",
    )
    assert rendered.returncode == 0, rendered.stderr
    cluster.create(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}
    )
    done = dry_run(cluster, rendered.stdout)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "would violate PodSecurity"),
        ("readinessProbe", "readynessProbe", "unknown field"),
    ],
)
def test_the_dry_run_finds_a_planted_fault(cluster, right, wrong, complaint):
    done = dry_run(cluster, template().stdout.replace(right, wrong, 1))
    assert done.returncode != 0
    assert complaint in done.stderr


def test_a_new_certificate_keeps_its_authority_and_only_a_new_password_replaces_a_pod(cluster):
    def run(verb, password):
        server = f"database.postgresql.existingSecret=,database.postgresql.password={password}"
        helm(cluster, namespace, verb, "-f", CHART / "values-production.yaml", "--set", server)
        return secrets(cluster, namespace)["myra-mtls"], generations(cluster, namespace)

    namespace = cluster.restricted_namespace("renewing")
    old, before = run("install", "old")
    cluster.run("kubectl", "-n", namespace, "delete", "secret", "myra-mtls")
    new, after = run("upgrade", "old")
    assert ({name for name in old if old[name] != new[name]}, after) == ({"tls.crt", "tls.key"}, before)
    assert run("upgrade", "new") == (new, before | {"gateway": before["gateway"] + 1})


def test_the_claims_the_admin_token_and_the_key_outlive_the_release(cluster):
    def kept():
        return [secrets(cluster, namespace)[name] for name in ("myra-admin", "myra-secret-key")]

    def claims():
        found = [each["metadata"] for each in cluster.get(namespace, "pvc")["items"]]
        return {each["name"]: each["uid"] for each in found if "deletionTimestamp" not in each}

    namespace = cluster.restricted_namespace("again")
    helm(cluster, namespace, "install")
    made, before = kept(), claims()
    assert set(before) == {"myra-data", "myra-models"}
    cluster.run("helm", "-n", namespace, "uninstall", "myra")
    helm(cluster, namespace, "install")
    assert (kept(), claims()) == (made, before)


def test_a_first_try_can_be_upgraded_to_production(cluster):
    namespace = cluster.restricted_namespace("growing")
    helm(cluster, namespace, "install")
    production = ["-f", CHART / "values-production.yaml", "--set", "models.cache.existingClaim=shared"]
    helm(cluster, namespace, "upgrade", *production)
    assert cluster.get(namespace, "deployment", "myra-gateway")["spec"]["strategy"]["type"] == "RollingUpdate"
