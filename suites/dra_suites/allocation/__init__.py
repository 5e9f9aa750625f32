"""Allocation with structured parameters (KEP-4381)."""
