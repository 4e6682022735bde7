"""Fills the model cache."""
