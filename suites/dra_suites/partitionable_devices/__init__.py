"""Partitionable devices (KEP-4815)."""
