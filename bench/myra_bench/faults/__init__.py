"""Conversations go on while the processes under them are killed, frozen and replaced, and their storage fails."""

from myra_bench.faults.run import FaultsResult, render, run

__all__ = ["FaultsResult", "render", "run"]
