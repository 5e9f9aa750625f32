"""Devices that need no call to a driver on the node (KEP-5945)."""
