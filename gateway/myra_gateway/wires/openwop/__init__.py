"""OpenWOP's real-time voice profile."""

from fastapi import APIRouter

from myra_gateway.wires.openwop import discovery, event_routes, run_routes, seams, stream_routes, synthesize, transcribe
from myra_gateway.wires.openwop.errors import PATHS, error_body

__all__ = ["PATHS", "error_body", "router"]

router = APIRouter(tags=["openwop"])
router.include_router(discovery.router)
router.include_router(run_routes.router)
router.include_router(event_routes.router)
router.include_router(stream_routes.router)
router.include_router(transcribe.router)
router.include_router(synthesize.router)
router.include_router(seams.router)
