"""The speech synthesis service, and the only package that imports Piper, which is GPL. Internal."""
