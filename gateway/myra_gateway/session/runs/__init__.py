"""Runs: each session's durable log, written off the audio path, and those who follow it."""

from myra_gateway.session.runs.log import RunLog
from myra_gateway.session.runs.registry import Runs

__all__ = ["RunLog", "Runs"]
