"""Benchmarks. Internal."""
