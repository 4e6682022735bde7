"""The gRPC contracts of the three services, and the code generated from them. Internal."""
