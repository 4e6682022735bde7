"""The whole stack on one machine."""

import contextlib
import difflib
import os
import shlex
import signal
import sys
import time

import httpx

from myra_asr.settings import AsrSettings
from myra_cli import supervisor
from myra_cli.gpu import GpuNeeds
from myra_cli.models.pull import pull_all
from myra_cli.output import err, out
from myra_cli.remote import DEFAULT_URL
from myra_cli.vllm import install
from myra_cli.vllm.server import Server
from myra_cli.vllm.settings import VllmSettings
from myra_gateway.settings import GatewaySettings
from myra_llm.settings import LlmSettings
from myra_service.errors import SetupError
from myra_service.ports import address, free_ports, listen
from myra_service.settings import PREFIX, default_data_dir
from myra_tts.settings import TtsSettings

_SERVICES = ("asr", "tts", "llm")
_LOOPBACK = "127.0.0.1"
_ENGLISH_ONLY = ("SmolLM2", "granite-4.0-350m")
_POLL_S = 0.1
# A first inference on a GPU compiles kernels for minutes.
_START_S = 900
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def up() -> None:
    check_settings()
    gateway, vllm = GatewaySettings.load(), VllmSettings.load()
    gateway.make_data_dir()
    listen(gateway.host, gateway.port).close()
    if gateway.sqlite_file is None:
        from myra_cli.database import check_server  # `doctor` imports this module without the gateway's libraries.

        check_server(gateway)
    for check in GpuNeeds.of(AsrSettings.load(), vllm).checks().values():
        check()
    vllm_command = install.command(vllm) if vllm.is_wanted else None
    pull_all(ask_again=False)
    listen(gateway.host, gateway.port).close()  # Again, because a pull can take a long time.

    # From here on a signal is only noted, so that none can cut the stopping of the children short.
    signals: list[int] = []
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN or number is not signal.SIGHUP:  # As under nohup.
            signal.signal(number, lambda number, _: signals.append(number))

    url, log_dir = local_url(gateway), gateway.data_dir / "logs"
    with contextlib.ExitStack() as stack, httpx.Client(trust_env=False) as http:
        children: list[supervisor.Child] = []

        def running() -> bool:
            time.sleep(_POLL_S)
            for child in children:
                child.check()
            return not signals

        def wait_for(what: str, probe_url: str) -> None:
            deadline = time.monotonic() + _START_S
            while running() and not _answers(http, probe_url):
                if time.monotonic() > deadline:
                    raise SetupError(f"{what} was not ready after {_START_S} s. Look in {log_dir}.")

        llm_variables = {}
        if vllm_command:
            # Alone, because it sizes its cache by how the card's free memory changes while it starts.
            err.print(f"Starting vLLM, which can take minutes. Its log is in {log_dir}")
            server = Server(vllm, vllm_command, free_ports(1)[0])
            children.append(stack.enter_context(server.run(log_dir)))
            wait_for("vLLM", server.health_url)
            llm_variables = server.llm_variables
        if not signals:
            err.print("Starting the services")
            # The gateway starts last, and so ends first: it needs the recogniser for the last words.
            for name, variables in _environments(llm_variables).items():
                children.append(stack.enter_context(supervisor.serve(name, variables, log_dir)))
            wait_for("The stack", f"{url}/readyz")
        if not signals:
            _print_banner(gateway, url)
        while running():
            pass


def local_url(gateway: GatewaySettings) -> str:
    host = {"0.0.0.0": _LOOPBACK, "::": "::1"}.get(gateway.host, gateway.host)
    return f"http://{address(host, gateway.port)}"


def check_settings() -> None:
    """Before anything is downloaded or started."""
    kinds = (AsrSettings, TtsSettings, LlmSettings, GatewaySettings, VllmSettings)
    known = {(PREFIX + name).upper() for kind in kinds for name in kind.model_fields}
    known |= {"MYRA_PROFILE", "MYRA_URL", "MYRA_TOKEN"}
    # A variable that holds a named model's key may have any name.
    named_models = os.environ.get("MYRA_LLM_MODELS", "")
    for variable in sorted(name for name in set(os.environ) - known if f'"{name}"' not in named_models):
        if variable.startswith(PREFIX) and (meant := difflib.get_close_matches(variable, known, 1, cutoff=0.88)):
            raise SetupError(f"There is no setting {variable}. Did you mean {meant[0]}?")
    for kind in kinds:
        kind.load()


def _environments(llm_variables: dict[str, str]) -> dict[str, dict[str, str]]:
    ports = dict(zip(_SERVICES, free_ports(len(_SERVICES)), strict=True))
    # MYRA_HOST, MYRA_PORT and MYRA_METRICS_PORT are meant for the gateway.
    services = {
        name: {"MYRA_HOST": _LOOPBACK, "MYRA_PORT": str(port), "MYRA_METRICS_PORT": ""} for name, port in ports.items()
    }
    services["llm"] |= llm_variables
    gateway = {
        "MYRA_ASR_ADDRESSES": address(_LOOPBACK, ports["asr"]),
        "MYRA_TTS_ADDRESS": address(_LOOPBACK, ports["tts"]),
        "MYRA_LLM_ADDRESS": address(_LOOPBACK, ports["llm"]),
    }
    return services | {"gateway": gateway}


def _answers(http: httpx.Client, url: str) -> bool:
    try:
        return http.get(url).is_success
    except httpx.TransportError:
        return False


def _print_banner(gateway: GatewaySettings, url: str) -> None:
    talk = [sys.argv[0] if sys.argv[0].endswith("myra-voice") else "myra-voice", "talk"]
    talk += ["--url", url] if url != DEFAULT_URL else []
    talk += ["--data-dir", str(gateway.data_dir)] if gateway.data_dir != default_data_dir() else []
    out.print(f"\nMyra is ready at {url}", style="bold green")
    has_file = gateway.admin_token_file.exists()
    token = gateway.admin_token_file.read_text().strip() if has_file else " followed by your MYRA_ADMIN_TOKEN"
    out.print(f"  Sign in:  {url}/#token={token}")
    out.print(f"  Try it:   {shlex.join(talk)} --say 'What is the capital of France?'")
    out.print(f"  API:      {url}/v1 is the base URL for OpenAI's clients, and that token is their key")
    if gateway.database_url is None and has_file:
        out.print(f"  Data, logs and the admin token are in {gateway.data_dir}")
    else:
        out.print(f"  Logs{' and the admin token' * has_file} are in {gateway.data_dir}")
    llm = LlmSettings.load()
    if not llm.llm_url and any(name in (llm.llm_model or "") for name in _ENGLISH_ONLY):
        out.print("  This small model is useful in English only. For German and French, use --profile cpu.")
    out.print("Press Ctrl-C to stop.")
