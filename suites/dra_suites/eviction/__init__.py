"""Eviction of pods from tainted devices, and the status of rules (KEP-5055)."""
