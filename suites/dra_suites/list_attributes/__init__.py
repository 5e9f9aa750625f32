"""Attributes whose value is a list."""
