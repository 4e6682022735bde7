"""The vLLM server that `up` runs for the `gpu` profile."""
