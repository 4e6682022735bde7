"""OpenWOP's real-time voice profile."""

from fastapi import APIRouter

from myra_gateway.wires.openwop import discovery, event_routes, run_routes
from myra_gateway.wires.openwop.errors import PATHS, error_body

__all__ = ["PATHS", "error_body", "router"]

router = APIRouter(tags=["openwop"])
router.include_router(discovery.router)
router.include_router(run_routes.router)
router.include_router(event_routes.router)
