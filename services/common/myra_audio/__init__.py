"""Reads audio files, and writes subtitles. The gateway and the client share it, so a file sounds the same to both."""
