"""What a run's log says, in OpenWOP's words."""

from myra_gateway.pure.runs.arms import PROVIDER, Arms
from myra_gateway.pure.runs.events import Entry, EventType, Failure, Payload, Status, Workflow

__all__ = ["PROVIDER", "Arms", "Entry", "EventType", "Failure", "Payload", "Status", "Workflow"]
