"""The engine that relays to an OpenAI-compatible server, such as vLLM."""
