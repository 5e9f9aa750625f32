"""Generates small clusters and claims, gives them to a real scheduler and judges its answers."""
