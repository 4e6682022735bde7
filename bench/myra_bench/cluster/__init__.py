"""A deployment in miniature on one Linux machine: each process has a loopback address of its own, behind DNS names."""
