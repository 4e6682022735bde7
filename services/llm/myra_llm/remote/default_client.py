"""The connection to the server of MYRA_LLM_URL, which may be the deployment's own vLLM."""

import httpx

from myra_llm.remote.server import http_client
from myra_llm.settings import LlmSettings
from myra_service.errors import SetupError


def default_client(url: str, settings: LlmSettings) -> httpx.AsyncClient:
    identity = settings.identity() if settings.llm_mtls else None
    if settings.llm_mtls and not (identity and url.startswith("https:")):
        raise SetupError("MYRA_LLM_MTLS needs MYRA_MTLS_DIR, and an https URL in MYRA_LLM_URL.")
    tls = identity.client_context() if identity else None
    return http_client(url, settings.llm_api_key, socket_file=settings.llm_socket_file, tls=tls)
