"""Devices that take a share of their node's CPU or memory (KEP-5517)."""
