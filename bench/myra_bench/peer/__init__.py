"""Pipecat on the same models, as the stack to compare with."""
