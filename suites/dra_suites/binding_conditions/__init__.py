"""Devices that must be made ready before their pod is bound (KEP-5007)."""
