"""Whisper on CTranslate2, which knows 99 languages and names the one that it hears."""
