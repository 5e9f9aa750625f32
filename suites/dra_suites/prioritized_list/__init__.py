"""Prioritized lists (KEP-4816)."""
