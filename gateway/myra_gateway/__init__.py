"""The only public port and the only owner of data. Internal."""
