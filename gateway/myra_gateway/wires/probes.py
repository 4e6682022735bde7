"""Liveness and readiness."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from myra_gateway.ports import metrics
from myra_gateway.wires.http.callers import Shared

router = APIRouter(tags=["probes"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def ready(resources: Shared) -> JSONResponse:
    checks = {
        "database": resources.store.database.is_answering(),
        "asr": resources.asr.is_serving(),
        "tts": resources.tts.is_serving(),
        "llm": resources.llm.is_serving(),
    }
    parts = dict(zip(checks, await asyncio.gather(*checks.values()), strict=True))
    for name, is_up in parts.items():
        metrics.dependencies_up.labels(name).set(is_up)
    is_ready = all(parts.values()) and not resources.streams.draining
    return JSONResponse({"status": "ok" if is_ready else "unavailable", **parts}, 200 if is_ready else 503)
