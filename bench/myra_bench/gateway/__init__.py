"""The gateway alone on one core, with instant fake services and the load on the others."""

from myra_bench.gateway.measure import GatewayResult, Scenario, render, run

__all__ = ["GatewayResult", "Scenario", "render", "run"]
