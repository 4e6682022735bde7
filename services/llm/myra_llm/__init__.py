"""The text generation service. Internal."""
