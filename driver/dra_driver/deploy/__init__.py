"""Runs the driver's agent in a cluster: its image, and a DaemonSet with the least rights."""
