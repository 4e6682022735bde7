"""What every server process needs: settings, logs, gRPC serving and the model cache. Internal."""
