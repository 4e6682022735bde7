"""Turns makers' weights into what an engine loads. One module for each kind of model, named after it."""
