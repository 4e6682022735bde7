"""The speech recognition service. Internal."""
