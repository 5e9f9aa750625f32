"""What the kind and existing backends share: the driver's agent in pods, reached through the API server."""
