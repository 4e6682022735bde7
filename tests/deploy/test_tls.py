"""Certificates and keys in the chart and in Compose."""

import asyncio
import base64
import contextlib
import hashlib
import json
import sys

import pytest

from myra_gateway.settings import GatewaySettings
from myra_llm.remote.default_client import default_client
from myra_llm.settings import LlmSettings
from myra_service.tls import Identity
from tests.deploy.chart import CHART, PRODUCTION, SETTINGS, Release, plain_variables
from tests.deploy.compose import composed

HOLDERS = {*SETTINGS, "vllm", "test"}


def mounted(release, volume):
    """For each pod that has it, the Secret's name."""
    pods = release.pods.items()
    return {
        name: v["secret"]["secretName"] for name, pod in pods for v in pod["spec"]["volumes"] if v["name"] == volume
    }


@pytest.mark.parametrize(
    ("mtls", "secret"),
    [
        ({}, "myra-mtls"),
        (None, "myra-mtls"),
        ({"existingSecret": "own"}, "own"),
        ({"certManager": {"enabled": True}}, "myra-mtls-issued"),
    ],
)
def test_every_pod_that_talks_has_the_certificate_and_none_its_authority(mtls, secret):
    release = Release(PRODUCTION, mtls=mtls)
    assert mounted(release, "mtls") == dict.fromkeys(HOLDERS, secret)
    assert "authority" not in json.dumps(release.pods)
    made = {each["metadata"]["name"] for each in release.all("Secret")}
    assert (secret in made) == (not mtls)
    for name in HOLDERS - {"vllm"}:
        variables = plain_variables(release.container(name))
        assert variables["MYRA_MTLS_DIR"] in [each["mountPath"] for each in release.container(name)["volumeMounts"]]
        assert not [value for value in variables.values() if value.startswith("http:")]
    ports = {each["name"]: each["containerPort"] for each in release.container("gateway")["ports"]}
    assert ports["replica"] == GatewaySettings(mtls_dir="/", port=ports["http"]).port_for_replicas


@pytest.mark.parametrize("issuer", [{}, {"name": "internal", "kind": "ClusterIssuer"}])
def test_cert_manager_is_asked_for_the_name_that_the_processes_check(issuer):
    release = Release(mtls={"certManager": {"enabled": True, "issuerRef": issuer}})
    spec = release.one("Certificate", "myra-mtls")["spec"]
    assert spec["dnsNames"] == [plain_variables(release.container("asr"))["MYRA_MTLS_NAME"]]
    assert {"server auth", "client auth"} <= set(spec["usages"])
    if issuer:
        assert (spec["issuerRef"], release.all("Issuer")) == (issuer, [])
    else:
        authority = release.one("Certificate", "myra-mtls-authority")["spec"]
        assert release.one("Issuer", spec["issuerRef"]["name"])["spec"]["ca"]["secretName"] == authority["secretName"]
        assert "selfSigned" in release.one("Issuer", authority["issuerRef"]["name"])["spec"]


def test_it_can_be_left_to_a_service_mesh():
    release = Release(PRODUCTION, mtls={"enabled": False})
    assert "mtls" not in json.dumps(release.objects).replace("MYRA_LLM_MTLS", "")
    assert {plain_variables(release.container(name))["MYRA_ALLOW_PLAINTEXT"] for name in SETTINGS} == {"true"}


def test_with_https_the_probes_and_the_ingress_speak_it():
    release = Release(PRODUCTION, gateway={"tlsSecret": "web"})
    assert mounted(release, "https") == {"gateway": "web"}
    container = release.container("gateway")
    assert {container[f"{kind}Probe"]["httpGet"]["scheme"] for kind in ("startup", "readiness", "liveness")} == {
        "HTTPS"
    }
    annotations = release.one("Ingress", "myra-gateway")["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/backend-protocol"] == "HTTPS"


async def test_the_llm_service_and_the_probe_pass_a_server_with_vllms_options(tmp_path):
    release = Release(PRODUCTION)
    for name, content in release.one("Secret", "myra-mtls")["data"].items():
        (tmp_path / name).write_bytes(base64.b64decode(content))
    vllm, variables = release.container("vllm"), plain_variables(release.container("llm"))
    options = {each.replace("/etc/myra-mtls/", "") for each in vllm["args"] if "ssl" in each}
    assert options == {
        *("--ssl-certfile=tls.crt", "--ssl-keyfile=tls.key", "--ssl-ca-certs=ca.crt"),
        *("--ssl-cert-reqs=2", "--enable-ssl-refresh"),
    }

    async def answer(reader, writer):
        with contextlib.closing(writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    tls = Identity(tmp_path, variables["MYRA_MTLS_NAME"]).current().server
    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls) as server:
        port = server.sockets[0].getsockname()[1]
        settings = LlmSettings(
            mtls_dir=tmp_path, mtls_name=variables["MYRA_MTLS_NAME"], llm_mtls=variables["MYRA_LLM_MTLS"]
        )
        async with default_client(f"https://127.0.0.1:{port}/v1", settings) as client:
            assert (await client.get("models")).is_success
        _, option, script, _, host, _ = vllm["readinessProbe"]["exec"]["command"]
        probe = await asyncio.create_subprocess_exec(sys.executable, option, script, tmp_path, host, str(port))
        assert await probe.wait() == 0


def test_nothing_but_a_secret_tells_of_the_database_password_or_the_admin_token():
    def public(password, level):
        database = {"postgresql": {"existingSecret": "", "password": password}}
        release = Release(PRODUCTION, database=database, admin={"token": password}, logLevel=level)
        return release.pods["gateway"]["metadata"]["annotations"]

    password = "correct-horse-battery"
    first, second, other = public(password, "info"), public(password, "debug"), public(password + "!", "info")
    # What is the same for one password is the same for any, so no guess can be tested against it.
    assert dict(first.items() & second.items()) == dict(first.items() & other.items()) != first
    assert hashlib.sha256(json.dumps([password]).encode()).hexdigest()[:8] not in first.values()


def test_the_key_for_tools_secrets_is_made_or_given():
    def source(release):
        [found] = (each for each in release.container("gateway")["env"] if each["name"] == "MYRA_SECRET_KEY")
        return found["valueFrom"]["secretKeyRef"]

    made = Release().one("Secret", source(Release())["name"])
    assert GatewaySettings(secret_key=base64.b64decode(made["data"][source(Release())["key"]]).decode()).secret_key
    given = Release(secretKey={"existingSecret": "own", "existingSecretKey": "keys"})
    assert source(given) == {"name": "own", "key": "keys"}
    assert made["metadata"]["name"] not in json.dumps(given.objects)


def test_compose_gives_each_process_the_certificate_that_it_makes_first(tmp_path):
    services = composed(tmp_path, "compose.yaml", "compose.https.yaml", HTTPS_DIR=str(tmp_path))

    def after(name):
        return {found for each in services[name].get("depends_on", {}) for found in (each, *after(each))}

    folder = services["certificates"]["command"][1]
    for name in HOLDERS - {"test"}:
        assert "certificates" in after(name)
        assert {"source": "mtls", "target": folder}.items() <= next(
            each for each in services[name]["volumes"] if each["target"] == folder
        ).items()
        assert name == "vllm" or services[name]["environment"]["MYRA_MTLS_DIR"] == folder
    assert services["vllm"]["healthcheck"]["test"][3:5] == [(CHART / "files/vllm_health.py").read_text(), folder]
    assert services["gateway"]["environment"]["MYRA_TLS_CERT_FILE"] == "/https/tls.crt"
    assert {each["logging"]["driver"] for each in services.values()} == {"local"}
