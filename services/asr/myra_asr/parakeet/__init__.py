"""Parakeet TDT 0.6B v3 on ONNX Runtime, which writes 25 European languages and does not say which one it heard."""
