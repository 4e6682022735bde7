"""The built-in engine: llama.cpp's server, inside this process."""
